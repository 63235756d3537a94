"""What the simplifying rules ask about values. In doubt, each answer is no."""

from __future__ import annotations

from collections.abc import Sequence

from ..graph import Constant, ElemKind, NodeValue, SaveNode, Storage
from ..graph._internal import (
    NAMELESS,
    Array,
    Dim,
    dtype_of,
    is_heavy,
    is_written,
    payload_of,
    unknown_meaning,
)
from ..graph.helpers import shape_value, uniform_value

FLOATS = (ElemKind.FLOAT16, ElemKind.FLOAT32, ElemKind.FLOAT64)
HALVES = (ElemKind.FLOAT16, ElemKind.BFLOAT16)
# Casts between these mean the same in every runtime.
_PLAIN_KINDS = {
    *(ElemKind(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)),
    ElemKind.BOOL,
    *FLOATS,
}


def is_weight(value: NodeValue | None) -> bool:
    """Whether it is a dense constant to which nothing writes. Its data is not read."""
    if value is None or not isinstance(value.node, Constant):
        return False
    payload = payload_of(value.node)
    return payload is not None and payload.is_dense and not is_written(value)


def _small_array(value: NodeValue | None) -> Array | None:
    """The data of a constant, unless it is better left in its file."""
    if value is None or not isinstance(value.node, Constant) or not is_weight(value):
        return None
    payload = payload_of(value.node)
    if payload is None or is_heavy(payload):
        return None
    try:
        return payload.array
    except (OSError, ValueError):
        return None


def number(value: NodeValue | None) -> float | None:
    """The one element of a constant."""
    if value is None or value.dims is None or any(dim != 1 for dim in value.dims):
        return None
    array = _small_array(value)
    return None if array is None else array.item()


def integers(value: NodeValue | Sequence[int] | None) -> list[int] | None:
    """A member's list, or an input's if each of its elements is a known number."""
    if not isinstance(value, NodeValue):
        return None if value is None else list(value)
    content = shape_value(value)
    if content is None or not all(type(item) is int for item in content):
        return None
    return [item for item in content if isinstance(item, int)]


def filler(value: NodeValue) -> object:
    """The one number that fills a value, also if it was too large to be folded."""
    while _is(value, "Expand") and (source := value.node.inputs[0]):
        value = source
    if _is(value, "ConstantOfShape"):
        array = value.node.value  # type: ignore[attr-defined]
        return 0 if array is None else array.item()
    array = _small_array(value)
    if array is None or not array.size or array.item(0) != array.item(-1):
        return None
    return array.item(0) if array.size == 1 else uniform_value(value)


def _is(value: NodeValue, op: str) -> bool:
    definition = value.node.definition
    if definition.op != op or definition.domain != "":
        return False
    return not (is_written(value) or unknown_meaning(value.node))


def is_same_dim(a: Dim, b: Dim) -> bool:
    """Whether they are sure to be one size."""
    return a is not None and a != NAMELESS and a == b and type(a) is type(b)


def same_dims(a: NodeValue, b: NodeValue) -> bool:
    """Whether they are sure to have one shape."""
    ours, theirs = a.dims, b.dims
    return ours is not None and ours == theirs and all(map(is_same_dim, ours, theirs))


def fits_into(small: NodeValue, large: NodeValue) -> bool:
    """Whether broadcasting the two surely gives the shape of `large`."""
    if small.dims == ():
        return True
    if small.dims is None or large.dims is None or len(small.dims) > len(large.dims):
        return False
    pairs = zip(reversed(small.dims), reversed(large.dims), strict=False)
    return all(a == 1 or is_same_dim(a, b) for a, b in pairs)


def is_empty(value: NodeValue) -> bool:
    """Whether it surely has no elements."""
    return 0 in (value.dims or ())


def is_read_once(*values: NodeValue) -> bool:
    """Whether each goes when its one reader does."""
    return all(value.num_uses == 1 for value in values)


def is_dequantised(value: NodeValue) -> bool:
    """Runtimes round the bias of a layer that reads such a value to an integer."""
    return _is(value, "DequantizeLinear")


def is_sole_result(value: NodeValue) -> bool:
    """Whether its node omits all others."""
    return sum(result is not None for result in value.node.results) == 1


def is_only_use(value: NodeValue) -> bool:
    """Whether one reader of this result is all that its node runs for."""
    return sum(result.num_uses for result in value.node.results if result) == 1


def epsilon(value: NodeValue, x: NodeValue) -> float | None:
    """Its one positive number, if it adds no dim to `x`."""
    least = number(value)
    return least if least is not None and least > 0 and fits_into(value, x) else None


def renames_for_output(source: NodeValue, copy: NodeValue) -> bool:
    """Whether `copy` bears an output's name that `source` cannot take over in a file."""
    saves = (use.user for use in copy.uses if isinstance(use.user, SaveNode))
    if not any(save.placeholder.name == copy.name for save in saves):
        return False
    if (
        isinstance(source.node, Storage)
        or source.node.function is not copy.node.function
    ):
        return True
    return any(isinstance(use.user, SaveNode) for use in source.uses)


def _holds(wide: ElemKind, narrow: ElemKind) -> bool:
    import numpy

    source, target = dtype_of(narrow), dtype_of(wide)
    # numpy calls int64 to float64 safe.
    if source.kind in "iu" and target.kind == "f" and source.itemsize == 8:
        return False
    return bool(numpy.can_cast(source, target, "safe"))


def may_skip_cast(first: NodeValue, middle: NodeValue, last: NodeValue) -> bool:
    """Whether casting `first` straight to the kind of `last` gives the same."""
    a, b, c = first.elem_kind, middle.elem_kind, last.elem_kind
    if a is None or b is None or c is None or not _PLAIN_KINDS.issuperset((a, b, c)):
        return False
    # An integer wraps round where a float is out of range.
    is_alike = a in FLOATS or b not in FLOATS or c in FLOATS or _holds(c, a)
    return _holds(b, a) and is_alike
