"""Matches a node's operands with the `shape` of its inputs.

A name has the best size that any operand gives it. A misfit is reported only if it is
sure, whatever the named and unknown dims turn out to be.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._collections import items, split_runs
from ..._wording import counted
from .._typesystem._errors import Problem
from .._typesystem._partial import NotKnown, known
from .._typesystem._types import NAMELESS, Dim
from ._layout import field_inputs
from ._value import NodeValue

if TYPE_CHECKING:
    from ._node import Node

_DOTS = "..."


class _Item(NamedTuple):
    """One item of a shape. It binds `name`, or must equal what `size` gives, or neither."""

    text: str
    is_many: bool
    name: str | None = None
    size: Callable[[Any], Any] | None = None


Shape = Sequence[_Item]


def _item(written: int | str, method: Callable[[Any], Any] | None) -> _Item:
    if isinstance(written, int):
        return _Item(str(written), False, size=lambda node: written)
    text, is_many = written.removesuffix(_DOTS), written.endswith(_DOTS)
    if method is not None or text in ("", "_"):
        return _Item(text, is_many, size=method)
    return _Item(text, is_many, name=text)


@cache
def _input_shapes(cls: Any) -> dict[int, Shape]:
    """Returns the shapes of a node class, by the index of the input field."""
    shapes: dict[int, Shape] = {}
    for index, field in enumerate(cls.definition.inputs):
        if field.shape is not None:
            shapes[index] = [
                _item(written, getattr(cls, f"_size_{i}_of_{field.python_name}", None))
                for i, written in enumerate(field.shape)
            ]
    return shapes


def _split(shape: Shape, value: NodeValue) -> list[tuple[Dim, ...]] | None:
    """Returns the dims that each item stands for, or None if the rank is wrong or unknown."""
    if value.dims is None:
        return None
    return split_runs(value.dims, [item.is_many for item in shape])


def _operands(node: Node) -> Iterator[tuple[int, Shape, NodeValue]]:
    """Yields each operand that is present and has a shape, after its field's index."""
    cls: Any = type(node)
    for index, shape in _input_shapes(cls).items():
        for value in filter(None, items(field_inputs(node)[index])):
            yield index, shape, value


def _precision(dim: Dim) -> int:
    if isinstance(dim, int):
        return 2
    return int(dim not in (None, NAMELESS))


def bound_size(node: Node, name: str) -> Any:
    """Returns what a name in the node's shapes stands for, as `dims.known` gives dims.

    It is None if no operand binds it. Raises NotKnown for a tuple of unknown length.
    """
    best: tuple[Dim, ...] | None = None
    binder = None
    for _, shape, value in _operands(node):
        parts = _split(shape, value)
        for place, item in enumerate(shape):
            if item.name != name:
                continue
            binder = item
            if parts is None:
                continue
            if best is None:
                best = parts[place]
            elif len(best) == len(parts[place]):
                pairs = zip(best, parts[place], strict=True)
                best = tuple([max(pair, key=_precision) for pair in pairs])
    if binder is None:
        return None
    if binder.is_many:
        return known(best)
    return known(best or (None,))[0]


def _differ(found: Sequence[Dim], wanted: Sequence[object]) -> bool:
    """Whether two runs of dims are sure to differ."""
    if len(found) != len(wanted):
        return True
    for ours, theirs in zip(known(tuple(found)), wanted, strict=True):
        try:
            # A size that the graph computes has no number yet.
            if not isinstance(theirs, NodeValue | str | None) and ours != theirs:
                return True
        except NotKnown:
            continue
    return False


def _shown(dims: Sequence[object], is_many: bool) -> str:
    text = ", ".join(NAMELESS if dim is None else str(dim) for dim in dims)
    return f"[{text}]" if is_many else text


def _objection(node: Node, item: _Item, part: tuple[Dim, ...]) -> str | None:
    """Says why `part` is not what a number or an expression asks for, if it is not."""
    if item.size is None:
        return None
    try:
        size = item.size(node)
        if size is None:
            return None
        wanted = tuple(size) if item.is_many else (size,)
        if not _differ(part, wanted):
            return None
    except NotKnown:
        return None
    except Exception as error:
        return f"`{item.text}` raised {type(error).__name__}: {error}"
    if item.text.isdigit():
        return f"must be {item.text}"
    return f"{item.text} is {_shown(wanted, item.is_many)}"


def shape_problems(node: Node) -> Iterator[Problem]:
    """Yields the operands that are sure not to have their field's `shape`."""
    # For each name, the distinct dims that it has met, each with its first field.
    met: dict[str, dict[tuple[Dim, ...], str]] = {}
    for index, shape, value in _operands(node):
        field = node.definition.inputs[index]
        parts = _split(shape, value)
        if parts is None:
            if value.dims is not None:
                rank = counted(len(value.dims), "dim")
                message = (
                    f"has {rank}, but its shape is {_shown(field.shape or (), True)}"
                )
                yield Problem(node, field.name, message)
            continue
        axis = 0
        for item, part in zip(shape, parts, strict=True):
            objection = _objection(node, item, part)
            if item.name is not None:
                earlier = met.setdefault(item.name, {})
                for dims, source in earlier.items():
                    if _differ(part, known(dims)):
                        size = _shown(dims, item.is_many)
                        objection = f"{item.name} is {size} in {source}"
                        break
                else:
                    earlier.setdefault(part, field.name)
            if objection is not None:
                subject = (
                    f"its dims from {axis} are" if item.is_many else f"dim {axis} is"
                )
                message = f"{subject} {_shown(part, item.is_many)}, but {objection}"
                yield Problem(node, field.name, message)
            axis += len(part)
