"""Checks the inputs of a run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy

from ..graph import (
    ElemKind,
    Function,
    GraphError,
    OptionalType,
    SequenceType,
    TensorType,
    Type,
)
from ..graph._internal import (
    Array,
    dims_agree,
    dtype_of,
    elem_kind_of,
    payload_of,
    storage_by_name,
    suggestion,
)
from ._arrays import as_texts, converted


def as_array(feed: object, kind: ElemKind | None) -> Array:
    """Python's numbers become `kind`. An array keeps its dtype and its memory layout."""
    if hasattr(feed, "detach"):
        from ..fx._internal import to_numpy

        return to_numpy(feed)  # type: ignore[arg-type]
    if hasattr(feed, "dtype") or kind is None:
        return _normalised(numpy.asarray(feed))
    if kind is ElemKind.STRING:
        return as_texts(numpy.asarray(feed, object))
    return converted(numpy.asarray(feed), dtype_of(kind))


def _normalised(array: Array) -> Array:
    """The runtimes misread bytes, and numbers in the other byte order."""
    if array.dtype.kind in "OSTU":
        return as_texts(array)
    if not array.dtype.isnative:
        return array.astype(array.dtype.newbyteorder("="))
    return array


def unreadable_feed(name: str, type: Type, reason: Exception) -> GraphError:
    """The error for a feed that cannot be converted to its input's type."""
    return GraphError(f"the feed '{name}' cannot be read as {type}: {reason}")


def _checked_tensor(name: str, type: TensorType, feed: object) -> Array:
    try:
        array = as_array(feed, type.elem_kind)
        found = TensorType(elem_kind_of(array.dtype), array.shape)
    except (TypeError, ValueError) as error:
        raise unreadable_feed(name, type, error) from None
    is_right_kind = type.elem_kind is None or dtype_of(type.elem_kind) == array.dtype
    if not (is_right_kind and dims_agree(type, found)):
        raise GraphError(f"the feed '{name}' is {found}, but the input is {type}")
    return array


def _checked_sequence(name: str, type: SequenceType, feed: object) -> list[object]:
    if not isinstance(feed, Iterable) or isinstance(feed, str | bytes | Mapping):
        raise GraphError(f"the feed '{name}' is no list, but the input is {type}")
    element = type.element
    if isinstance(element, TensorType):
        # The runtime lets the items of a sequence have any shapes.
        element = TensorType(element.elem_kind, None)
    return [_checked(f"{name}:{i}", element, item) for i, item in enumerate(feed)]


def _checked(name: str, type: Type, feed: object) -> object:
    if isinstance(type, TensorType):
        return _checked_tensor(name, type, feed)
    if isinstance(type, SequenceType):
        return _checked_sequence(name, type, feed)
    if isinstance(type, OptionalType) and feed is not None:
        return _checked(name, type.element, feed)
    if isinstance(feed, numpy.ndarray):
        return _checked_tensor(name, TensorType(None, None), feed)
    return feed


def _refuse_missing(function: Function, feeds: Mapping[str, object]) -> None:
    known = storage_by_name(function.module)
    unused = [name for name in feeds if name not in known]
    for placeholder in function.inputs:
        name, type = placeholder.name, placeholder.type
        if name in feeds:
            continue
        hint = suggestion(name, unused).replace("did you mean", "is it misspelt as")
        has_default = payload_of(placeholder) is not None
        is_needed = not has_default and not isinstance(type, OptionalType)
        if is_needed or hint:
            raise GraphError(f"the feed '{name}' ({type}) is missing{hint}")


def checked_feeds(function: Function, feeds: Mapping[str, object]) -> dict[str, object]:
    """The feeds that `function` takes. Others may be meant for the graph it was cut from."""
    _refuse_missing(function, feeds)
    return {
        p.name: _checked(p.name, p.type, feeds[p.name])
        for p in function.inputs
        if p.name in feeds
    }
