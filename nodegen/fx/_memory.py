"""Where tensors lie in memory, and copies that keep it so."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping
from typing import NamedTuple, TypeVar

import torch

K = TypeVar("K")
# No element is wider than this, so a move by a multiple of it keeps each aligned.
_ALIGNMENT = 16


def _hint(size: int | torch.SymInt) -> int:
    """Returns the size that the example had. `int` would fix a dynamic one for good."""
    if isinstance(size, int):
        return size
    return size.node.hint or 0


class Layout(NamedTuple):
    """How the example of an input lay in memory.

    `is_assumed` says that the program is right only for this layout, as a decomposed
    one is: its reshapes have become views with fixed strides.
    """

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    is_assumed: bool

    @staticmethod
    def of(example: object, is_assumed: bool = False) -> Layout | None:
        """Returns the layout of a tensor with strides, and else None."""
        if not isinstance(example, torch.Tensor) or example.layout is not torch.strided:
            return None
        return _layout(example, is_assumed)

    def describes(self, tensor: torch.Tensor) -> bool:
        """Whether the tensor has this shape and these strides."""
        return (tensor.shape, tensor.stride()) == (self.shape, self.strides)

    def is_like(self, other: Layout) -> bool:
        """Whether each element lies at the same place in both."""
        if (self.shape, self.offset) != (other.shape, other.offset):
            return False
        steps = zip(self.shape, self.strides, other.strides, strict=True)
        return all(size == 1 or ours == theirs for size, ours, theirs in steps)

    def arrange(self, tensor: torch.Tensor) -> torch.Tensor:
        """Puts the numbers in this layout; if they do not fit, in its order of dims."""
        if tensor.dim() != len(self.shape):
            return tensor.contiguous()
        if tensor.shape == self.shape and tensor.numel():
            if self.describes(tensor):
                return self._shifted(tensor)
            if not self._repeats():
                room = tensor.new_zeros(self.offset + self.span())
                return self._view(room).copy_(tensor)
        empty = torch.empty_permuted(tensor.shape, self.order(), dtype=tensor.dtype)
        return empty.copy_(tensor)

    def order(self) -> tuple[int, ...]:
        """Returns the dims from the outermost in memory to the innermost."""
        dims = range(len(self.shape))
        return tuple(sorted(dims, key=lambda dim: -(self.strides[dim] or math.inf)))

    def is_dense(self, order: tuple[int, ...]) -> bool:
        """Whether the dims lie in that order, with no gaps and no repeats."""
        step = 1
        for dim in reversed(order):
            if self.shape[dim] != 1 and self.strides[dim] != step:
                return False
            step *= self.shape[dim]
        return True

    def span(self) -> int:
        """Counts the elements from the first to the last, gaps included."""
        steps = zip(self.shape, self.strides, strict=True)
        return 1 + sum((size - 1) * stride for size, stride in steps)

    def _view(self, room: torch.Tensor) -> torch.Tensor:
        return room.as_strided(self.shape, self.strides, self.offset)

    def _shifted(self, tensor: torch.Tensor) -> torch.Tensor:
        if tensor.storage_offset() == self.offset:
            return tensor
        room = tensor.new_zeros(self.offset + self.span())
        room[self.offset :] = tensor.as_strided([self.span()], [1])
        return self._view(room)

    def _repeats(self) -> bool:
        """Whether two elements may lie at one address, as after `expand`."""
        reached = 0
        for stride, size in sorted(zip(self.strides, self.shape, strict=True)):
            if size > 1 and stride <= reached:
                return True
            reached += (size - 1) * stride
        return False


def _layout(tensor: torch.Tensor, is_assumed: bool = False) -> Layout:
    shape, strides = map(_hint, tensor.shape), map(_hint, tensor.stride())
    offset = _hint(tensor.storage_offset())
    return Layout(tuple(shape), tuple(strides), offset, is_assumed)


def _is_plain(tensor: torch.Tensor) -> bool:
    """Whether a storage, a dtype and strides describe the tensor."""
    return (
        type(tensor) in (torch.Tensor, torch.nn.Parameter)
        and tensor.layout is torch.strided
        and not (tensor.is_quantized or tensor.is_meta or tensor.is_nested)
        and tensor.numel() > 0
    )


def _bounds(tensor: torch.Tensor) -> tuple[int, int]:
    storage = tensor.untyped_storage()
    start = storage.data_ptr()
    return start, start + storage.nbytes()


def by_memory(tensors: Mapping[K, torch.Tensor]) -> list[list[K]]:
    """Groups the keys, so that tensors of different groups share no memory."""
    spans = {key: _bounds(t) for key, t in tensors.items() if _is_plain(t)}
    groups = [[key] for key in tensors if key not in spans]
    reached = 0
    for key in sorted(spans, key=spans.__getitem__):
        start, end = spans[key]
        if start >= reached:
            groups.append([])
        groups[-1].append(key)
        reached = max(reached, end)
    # Addresses differ from run to run, and the order must not.
    position = {key: index for index, key in enumerate(tensors)}
    groups = [sorted(group, key=position.__getitem__) for group in groups]
    return sorted(groups, key=lambda group: position[group[0]])


class Place(NamedTuple):
    """Where a tensor lies in a block of bytes. Its storage is from `start` to `end`."""

    start: int
    end: int
    dtype: torch.dtype
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    is_conj: bool
    is_neg: bool

    @staticmethod
    def of(tensor: torch.Tensor, start: int, end: int, offset: int) -> Place:
        """Returns the place of a tensor that is moved to another storage and offset."""
        geometry = offset, tuple(tensor.shape), tensor.stride()
        signs = tensor.is_conj(), tensor.is_neg()
        return Place(start, end, tensor.dtype, *geometry, *signs)


def _pack(tensors: list[torch.Tensor]) -> tuple[torch.Tensor, list[Place]]:
    """Copies the bytes behind one group of `by_memory`, and gives each tensor's place."""
    # Views of one numpy array each have a storage of their own.
    storages = {_bounds(tensor): tensor.untyped_storage() for tensor in tensors}
    first = min(start for start, _ in storages) // _ALIGNMENT * _ALIGNMENT
    last = max(end for _, end in storages)
    block = torch.zeros(last - first, dtype=torch.uint8, device=tensors[0].device)
    for (start, end), storage in storages.items():
        block.untyped_storage()[start - first : end - first].copy_(storage)
    places = []
    for tensor in tensors:
        start, end = _bounds(tensor)
        offset = int(tensor.storage_offset())
        places.append(Place.of(tensor, start - first, end - first, offset))
    return block, places


def _unpack(block: torch.Tensor, places: list[Place]) -> list[torch.Tensor]:
    """Rebuilds the tensors that `_pack` described, as views of `block`."""
    whole = block.untyped_storage()
    # A slice of a storage cannot be resized, so the whole serves where it can.
    storages = {(0, whole.nbytes()): whole}
    tensors = []
    for place in places:
        bounds = place.start, place.end
        storage = storages.setdefault(bounds, whole[place.start : place.end])
        tensor = torch.empty(0, dtype=place.dtype, device=block.device)
        tensor.set_(storage, place.offset, place.shape, place.strides)
        torch._C._set_conj(tensor, place.is_conj)
        torch._C._set_neg(tensor, place.is_neg)
        tensors.append(tensor)
    return tensors


def copy_group(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    """Copies one group of `by_memory`, keeping its strides and its overlaps."""
    if not _is_plain(tensors[0]):
        return [tensors[0].detach().clone()]
    return _unpack(*_pack(tensors))


def _bytes_of(tensor: torch.Tensor, block: torch.Tensor, start: int) -> torch.Tensor:
    """Views the bytes of a tensor's elements in `block`, given its first one's position."""
    width = tensor.element_size()
    # Nothing can be written to an expanded view, and one of its repeats will do.
    shape = [
        size if step else 1
        for size, step in zip(tensor.shape, tensor.stride(), strict=True)
    ]
    strides = [step * width for step in tensor.stride()]
    return block.as_strided([*shape, width], [*strides, 1], start)


def _trimmed_group(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    """Copies one group of `by_memory` into a block that has only its elements."""
    widest = max(tensor.element_size() for tensor in tensors)
    first = min(tensor.data_ptr() for tensor in tensors) // widest * widest
    last = max(t.data_ptr() + _layout(t).span() * t.element_size() for t in tensors)
    size = last - first + -last % widest
    block = torch.zeros(size, dtype=torch.uint8, device=tensors[0].device)
    places = []
    for tensor in tensors:
        start, width = tensor.data_ptr() - first, tensor.element_size()
        whole = block.new_empty(0).set_(tensor.untyped_storage())
        source = _bytes_of(tensor, whole, int(tensor.storage_offset()) * width)
        _bytes_of(tensor, block, start).copy_(source)
        places.append(Place.of(tensor, 0, size, start // width))
    return _restore_group(block, places, _roles(tensors)).tensors


def _fills_its_storage(tensor: torch.Tensor) -> bool:
    layout = _layout(tensor)
    is_as_large = tensor.nbytes == tensor.untyped_storage().nbytes()
    return is_as_large and layout.is_dense(layout.order())


def trimmed(
    tensors: Mapping[K, torch.Tensor], spared: Container[object] = ()
) -> dict[K, torch.Tensor]:
    """Copies the tensors whose storage also holds bytes that none of them has.

    A file would get those bytes too. The copies have the same strides, overlap in the
    same way, and have zeros in their gaps. The memory of `spared` keys is left alone.
    """
    copies: dict[K, torch.Tensor] = {}
    for keys in by_memory(tensors):
        group = [tensors[key] for key in keys]
        if any(key in spared for key in keys):
            continue
        if not _is_plain(group[0]):
            if group[0].numel() == 0:
                copies[keys[0]] = group[0].detach().clone()
            continue
        full = {_bounds(tensor) for tensor in group if _fills_its_storage(tensor)}
        if not full.issuperset(map(_bounds, group)):
            copies.update(zip(keys, _trimmed_group(group), strict=True))
    return copies


class Group:
    """One group of `by_memory`, pickled as its bytes.

    PyTorch's own pickling would part the tensors, and fails for the newer dtypes.
    """

    def __init__(self, tensors: list[torch.Tensor]) -> None:
        self.tensors = tensors

    def __reduce__(self) -> tuple[object, ...]:
        if not _is_plain(self.tensors[0]):
            return Group, (self.tensors,)
        return _restore_group, (*_pack(self.tensors), _roles(self.tensors))


def _roles(tensors: list[torch.Tensor]) -> list[tuple[bool, bool]]:
    return [(isinstance(t, torch.nn.Parameter), t.requires_grad) for t in tensors]


def _restore_group(
    block: torch.Tensor, places: list[Place], roles: list[tuple[bool, bool]]
) -> Group:
    tensors = _unpack(block, places)
    for index, (is_parameter, requires_grad) in enumerate(roles):
        if is_parameter:
            tensors[index] = torch.nn.Parameter(tensors[index], requires_grad=False)
        tensors[index].requires_grad_(requires_grad)
    return Group(tensors)
