"""An instance: plain values for all that a node or a pattern leaves open."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from .._spec import is_real
from ..graph import ElemKind, SequenceType, TensorType, Type
from ..graph._internal import Array, Dim, dtype_of, elem_kind_of

# By the names of a subject's slots. A variadic field has a tuple; None is omitted.
Instance: TypeAlias = Mapping[str, object]


@dataclass(frozen=True, eq=False)
class Tensor:
    """An operand with its data.

    `labels` are the dims that the graph is told, if those are not just the sizes. The
    data of an index is a part of the instance's structure, as a shape's or an axis's is.
    A sequence holds the array twice.
    """

    array: Array
    is_constant: bool = False
    labels: tuple[Dim, ...] | None = None
    is_index: bool = False
    is_sequence: bool = False

    @property
    def kind(self) -> ElemKind:
        """The kind of its elements."""
        return elem_kind_of(self.array.dtype)

    @property
    def dims(self) -> tuple[Dim, ...]:
        """As the graph knows them."""
        if self.labels is None or self.is_constant:
            return self.array.shape
        return self.labels

    @property
    def type(self) -> Type:
        """As the graph knows it."""
        type = TensorType(self.kind, self.dims)
        return SequenceType(type) if self.is_sequence else type

    @property
    def feed(self) -> object:
        """What a run is given for it."""
        return [self.array, self.array] if self.is_sequence else self.array

    def holding(self, array: Array) -> Tensor:
        """With other data. Labels go if the shape changes."""
        if array.shape != self.array.shape:
            return replace(self, array=array, labels=None)
        return replace(self, array=array)

    def of_kind(self, kind: ElemKind) -> Tensor:
        """With its data converted."""
        return self.holding(self.array.astype(dtype_of(kind)))


class Same(NamedTuple):
    """The very value that another slot has."""

    slot: str


@dataclass(frozen=True)
class Call:
    """A value of a user's type, as the arguments of its class."""

    arguments: tuple[object, ...]


@dataclass(frozen=True)
class Body:
    """A function member. An output is a parameter's index, or a constant."""

    parameters: tuple[Type, ...]
    outputs: tuple[int | Tensor, ...]


def is_list(value: object) -> bool:
    """Whether it is the value of a variadic field, or of a list member."""
    return type(value) is tuple


def parts(value: object) -> tuple[object, ...]:
    """The items of a list, or else the value alone."""
    if isinstance(value, tuple) and is_list(value):
        return value
    return (value,)


def tensors(instance: Instance) -> Iterator[Tensor]:
    """Each tensor of the instance, in order."""
    for value in instance.values():
        yield from (part for part in parts(value) if isinstance(part, Tensor))


def data_tensors(instance: Instance) -> list[Tensor]:
    """Those that hold data, and not a shape, axes or places."""
    return [tensor for tensor in tensors(instance) if not tensor.is_index]


def map_tensors(instance: Instance, change: Callable[[Tensor], Tensor]) -> Instance:
    """The instance with `change` applied to each tensor."""

    def changed(value: object) -> object:
        if is_list(value):
            return tuple(map(changed, parts(value)))
        return change(value) if isinstance(value, Tensor) else value

    return {name: changed(value) for name, value in instance.items()}


def with_tensor(instance: Instance, old: Tensor, new: Tensor) -> Instance:
    """The instance with `new` in the place of `old`."""
    return map_tensors(instance, lambda tensor: new if tensor is old else tensor)


def with_part(instance: Instance, name: str, at: int, new: object) -> Instance:
    """The instance with `new` for one of the `parts` of a slot."""
    items = list(parts(instance[name]))
    items[at] = new
    return {**instance, name: tuple(items) if is_list(instance[name]) else new}


def without_labels(instance: Instance) -> Instance:
    """Every dim is its size."""
    return map_tensors(instance, lambda tensor: replace(tensor, labels=None))


def labelled(instance: Instance, label: Callable[[int, int], Dim]) -> Instance:
    """`label(axis, size)` gives each dim of the tensors that are not constant."""

    def change(tensor: Tensor) -> Tensor:
        if tensor.is_constant:
            return tensor
        labels = tuple(label(*dim) for dim in enumerate(tensor.array.shape))
        return replace(tensor, labels=labels)

    return map_tensors(instance, change)


def named_sizes(instance: Instance) -> dict[str, int] | None:
    """The size of each named dim. None if one name has two."""
    sizes: dict[str, int] = {}
    for tensor in tensors(instance):
        for dim, size in zip(tensor.dims, tensor.array.shape, strict=True):
            if isinstance(dim, str) and sizes.setdefault(dim, size) != size:
                return None
    return sizes


def has_labels(instance: Instance) -> bool:
    """Whether the graph lacks some size."""
    return any(tensor.dims != tensor.array.shape for tensor in tensors(instance))


def has_empty(instance: Instance) -> bool:
    """Whether some tensor of data has no elements."""
    return any(tensor.array.size == 0 for tensor in data_tensors(instance))


def widened(instance: Instance) -> Instance:
    """The same numbers in float64."""

    def change(tensor: Tensor) -> Tensor:
        if is_real(tensor.kind) and not tensor.is_index:
            return tensor.of_kind(ElemKind.FLOAT64)
        return tensor

    return map_tensors(instance, change)


def structure(instance: Instance) -> Hashable:
    """Equal for instances that give the same graph, whatever they feed to it."""

    def key(value: object) -> Hashable:
        if is_list(value):
            return tuple(map(key, parts(value)))
        if not isinstance(value, Tensor):
            return repr(value)
        if value.is_constant:
            return value.type, value.array.tobytes()
        return value.type

    return tuple((name, key(value)) for name, value in instance.items())
