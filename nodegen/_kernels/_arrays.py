"""Converts arrays, measures how far apart they are, and holds them to types."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy

from ..graph import ElemKind, NodeValue, OptionalType, SequenceType, TensorType, Type
from ..graph.abi import Array
from ..graph.dims import NAMELESS, Dim, substituted
from ..graph.helpers import constant_value, shape_value
from ..graph.queries import dtype_of

DType: TypeAlias = numpy.dtype[Any]
# None for a name that stands for several sizes, and so says nothing.
Sizes: TypeAlias = Mapping[str, int | None]


def is_narrow(dtype: DType) -> bool:
    """Whether numpy has this dtype only through ml_dtypes, as bfloat16 and int4."""
    return dtype.type.__module__ == "ml_dtypes"


def is_float(dtype: DType) -> bool:
    """Whether a dtype holds floats.

    Its name decides, since a narrow dtype's `kind` does not.
    """
    return dtype.name.startswith(("float", "bfloat"))


def widened(array: Array) -> Array:
    """Returns the same numbers in one of numpy's own dtypes."""
    if not is_narrow(array.dtype):
        return array
    if is_float(array.dtype):
        return array.astype("float32")
    if array.dtype.name.startswith("uint"):
        return array.astype("uint8")
    return array.astype("int8")


def as_double(array: Array) -> Array:
    """Returns the same numbers as float64, or as complex128."""
    return array.astype(complex if array.dtype.kind == "c" else float)


def distance(a: Array, b: Array) -> Array:
    """Returns |a - b| as float64, element by element. Integers that differ never give 0.

    It is NaN where either is, and between equal infinities. What is close enough is for
    the caller to say.
    """
    a, b = widened(a), widened(b)
    if a.dtype.kind not in "biu" or b.dtype.kind not in "biu":
        return numpy.asarray(abs(as_double(a) - as_double(b)))
    # Unsigned arithmetic wraps to the exact distance, which floats would round away.
    high, low = numpy.maximum(a, b), numpy.minimum(a, b)
    return numpy.asarray(
        numpy.subtract(high, low, dtype="uint64", casting="unsafe"), float
    )


def converted(array: Array, dtype: DType) -> Array:
    """Returns the numbers in another dtype. Floats are rounded.

    Raises ValueError for a number that `dtype` has no room for.
    """
    array = widened(array)
    is_rounded = is_float(dtype) or dtype.kind == "c"
    sources = "biu"
    if is_rounded:
        sources += "f"
    if dtype.kind == "c":
        sources += "c"
    if array.size and array.dtype.kind not in sources:
        raise ValueError(f"it holds {array.dtype}")
    with numpy.errstate(all="ignore"):
        result = array.astype(dtype)
    if is_rounded:
        is_lost = numpy.isfinite(array) & ~numpy.isfinite(widened(result))
    else:
        is_lost = array != widened(result)
    if is_lost.any():
        raise ValueError(f"{array[is_lost][0]} does not fit")
    return result


def as_texts(array: Array) -> Array:
    """Returns an array of `str` objects. Bytes are read as UTF-8."""
    texts = [_text(item) for item in array.flat]
    return numpy.array(texts, object).reshape(array.shape)


def _text(item: object) -> str:
    if isinstance(item, bytes):
        return item.decode()
    if isinstance(item, str):
        return str(item)
    raise ValueError(f"{item!r} is not text")


def as_array(data: object, kind: ElemKind | None) -> Array:
    """Converts Python's numbers to `kind`. An array keeps its dtype and memory layout."""
    if hasattr(data, "dtype") or kind is None:
        return _normalised(numpy.asarray(data))
    if kind is ElemKind.STRING:
        return as_texts(numpy.asarray(data, object))
    return converted(numpy.asarray(data), dtype_of(kind))


def _normalised(array: Array) -> Array:
    """Converts bytes, and numbers in the other byte order, which runtimes misread."""
    if array.dtype.kind in "OSTU":
        return as_texts(array)
    if not array.dtype.isnative:
        return array.astype(array.dtype.newbyteorder("="))
    return array


def constant_array(value: NodeValue) -> Array:
    """Returns a constant's data. An empty list, which shows no kind, gets the value's."""
    array: Array = constant_value(value)
    if not array.size and value.elem_kind is not None:
        return array.astype(dtype_of(value.elem_kind))
    return array


def known_array(value: NodeValue) -> Array | None:
    """Returns the elements of a small tensor, if the types know each as a number."""
    content = shape_value(value)
    if content is None or not all(type(item) is int for item in content):
        return None
    if value.elem_kind is None:
        return None
    return numpy.array(content, dtype_of(value.elem_kind)).reshape(value.dims)


def sizes_in(pairs: Iterable[tuple[Type, object]]) -> Sizes:
    """Returns the sizes that arrays give to the names in their types."""
    sizes: dict[str, int | None] = {}
    for type, array in pairs:
        if not isinstance(array, numpy.ndarray) or type.rank != array.ndim:
            continue
        for dim, size in zip(type.dims, array.shape, strict=True):
            is_named = isinstance(dim, str) and dim != NAMELESS
            if is_named and sizes.setdefault(dim, size) != size:
                sizes[dim] = None
    return sizes


def _sized_dim(dim: Dim, sizes: Sizes) -> Dim:
    size = substituted(dim, sizes)
    if isinstance(size, int) and size >= 0:
        return size
    return None


def sized(type: Type, sizes: Sizes) -> Type:
    """Returns `type` with a number, or else None, for each name."""
    if not isinstance(type, TensorType) or type.dims is None:
        return type
    return replace(type, dims=[_sized_dim(dim, sizes) for dim in type.dims])


def dims_fit(dims: Sequence[Dim], shape: Sequence[int], sizes: Sizes | None) -> bool:
    """Whether no dim contradicts its size. Names and formulas count only with `sizes`."""
    if len(dims) != len(shape):
        return False
    for dim, size in zip(dims, shape, strict=True):
        if sizes is not None:
            dim = substituted(dim, sizes)
        if isinstance(dim, int) and dim != size:
            return False
    return True


def tensor_mismatch(
    array: Array, type: TensorType, sizes: Sizes | None = None
) -> Literal["shape", "element kind"] | None:
    """Says which part of `type` the array contradicts, if any."""
    if type.dims is not None and not dims_fit(type.dims, array.shape, sizes):
        return "shape"
    if type.elem_kind is not None and dtype_of(type.elem_kind) != array.dtype:
        return "element kind"
    return None


def fits(data: object, type: Type) -> bool:
    """Whether nothing that is known of `type` contradicts the data."""
    if isinstance(type, OptionalType):
        return data is None or fits(data, type.element)
    if isinstance(type, SequenceType):
        element = type.element
        if isinstance(element, TensorType):
            # As in a feed, the items may have any shapes.
            element = TensorType(element.elem_kind, None)
        return isinstance(data, list) and all(fits(x, element) for x in data)
    if not isinstance(type, TensorType):
        return data is not None
    return isinstance(data, numpy.ndarray) and tensor_mismatch(data, type) is None


def shortest_float32(value: float) -> float:
    """Returns the shortest decimal that has the same 32 bits as `value`."""
    return float(str(numpy.float32(value)))
