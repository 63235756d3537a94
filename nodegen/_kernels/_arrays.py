"""What numpy does not say of dtypes, and conversions that keep an array's values."""

from __future__ import annotations

import numpy

from ..graph import ElemKind, NodeValue
from ..graph._internal import Array, DType, dtype_of
from ..graph.helpers import constant_value, shape_value


def is_narrow(dtype: DType) -> bool:
    """Whether numpy has this dtype only through ml_dtypes, as bfloat16 and int4."""
    return dtype.type.__module__ == "ml_dtypes"


def is_float(dtype: DType) -> bool:
    """By its name, since the `kind` of a narrow dtype does not say."""
    return dtype.name.startswith(("float", "bfloat"))


def widened(array: Array) -> Array:
    """The same numbers in one of numpy's own dtypes."""
    if not is_narrow(array.dtype):
        return array
    if is_float(array.dtype):
        return array.astype("float32")
    if array.dtype.name.startswith("uint"):
        return array.astype("uint8")
    return array.astype("int8")


def converted(array: Array, dtype: DType) -> Array:
    """The numbers in another dtype. Floats are rounded.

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
    """An array of `str` objects. Bytes are read as UTF-8."""
    texts = [_text(item) for item in array.flat]
    return numpy.array(texts, object).reshape(array.shape)


def _text(item: object) -> str:
    if isinstance(item, bytes):
        return item.decode()
    if isinstance(item, str):
        return str(item)
    raise ValueError(f"{item!r} is not text")


def as_array(data: object, kind: ElemKind | None) -> Array:
    """Python's numbers become `kind`. An array keeps its dtype and its memory layout."""
    if hasattr(data, "dtype") or kind is None:
        return _normalised(numpy.asarray(data))
    if kind is ElemKind.STRING:
        return as_texts(numpy.asarray(data, object))
    return converted(numpy.asarray(data), dtype_of(kind))


def _normalised(array: Array) -> Array:
    """The runtimes misread bytes, and numbers in the other byte order."""
    if array.dtype.kind in "OSTU":
        return as_texts(array)
    if not array.dtype.isnative:
        return array.astype(array.dtype.newbyteorder("="))
    return array


def constant_array(value: NodeValue) -> Array:
    """What a constant holds. An empty list, which shows no kind, gets the value's."""
    array: Array = constant_value(value)
    if not array.size and value.elem_kind is not None:
        return array.astype(dtype_of(value.elem_kind))
    return array


def known_array(value: NodeValue) -> Array | None:
    """The elements of a small tensor, if the types know each of them as a number."""
    content = shape_value(value)
    if content is None or not all(type(item) is int for item in content):
        return None
    if value.elem_kind is None:
        return None
    return numpy.array(content, dtype_of(value.elem_kind)).reshape(value.dims)
