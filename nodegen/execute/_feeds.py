"""Checks the inputs of a run, or makes them up."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy

from ..graph import Function, GraphError, Placeholder, TensorType
from ..graph._elem_kind import is_real
from ..graph._errors import suggestion
from ..graph._payload import dtype_of, elem_kind_of
from ..graph._types import dims_agree

_OPEN_DIM = 2  # 0 and 1 are special cases to most runtimes


def _as_array(feed: Any, type: TensorType) -> Any:
    if hasattr(feed, "detach"):
        from ..fx._tensors import to_numpy

        return to_numpy(feed)
    if hasattr(feed, "dtype") or type.elem_kind is None:
        return numpy.asarray(feed)
    return numpy.asarray(feed).astype(dtype_of(type.elem_kind), casting="same_kind")


def _checked(placeholder: Placeholder, feed: Any) -> Any:
    name, type = placeholder.name, placeholder.type
    if not isinstance(type, TensorType):
        return feed
    try:
        array = _as_array(feed, type)
        found = TensorType(elem_kind_of(array.dtype), array.shape)
    except (TypeError, ValueError) as error:
        raise GraphError(
            f"the feed '{name}' cannot be read as {type}: {error}"
        ) from None
    is_right_kind = type.elem_kind is None or dtype_of(type.elem_kind) == dtype_of(
        found.elem_kind
    )
    if not (is_right_kind and dims_agree(type, found)):
        raise GraphError(f"the feed '{name}' is {found}, but the input is {type}")
    return array


def checked_feeds(function: Function, feeds: Mapping[str, Any]) -> dict[str, Any]:
    """The feeds that `function` takes. Others may be meant for the graph it was cut from."""
    inputs = {placeholder.name: placeholder for placeholder in function.inputs}
    unused = [name for name in feeds if name not in function.module._storage.by_name]
    for name, placeholder in inputs.items():
        hint = suggestion(name, unused) if name not in feeds else ""
        if name not in feeds and (placeholder._default is None or hint):
            misspelt = hint.replace("did you mean", "is it misspelt as")
            raise GraphError(
                f"the feed '{name}' ({placeholder.type}) is missing{misspelt}"
            )
    return {
        name: _checked(inputs[name], feed)
        for name, feed in feeds.items()
        if name in inputs
    }


def random_feeds(
    function: Function, seed: int, sizes: Mapping[str, int]
) -> dict[str, Any]:
    """Normal floats, and zeros and ones for the rest, which suit most indices and masks."""
    generator = numpy.random.default_rng(seed)
    feeds = {}
    for placeholder in function.inputs:
        type = placeholder.type
        if placeholder._default is not None:
            continue
        if (
            not isinstance(type, TensorType)
            or type.dims is None
            or type.elem_kind is None
        ):
            raise GraphError(
                f"cannot make up the input '{placeholder.name}' of type {type}; pass --inputs"
            )
        shape = [
            d if isinstance(d, int) else sizes.get(d, _OPEN_DIM) for d in type.dims
        ]
        data = (
            generator.standard_normal(shape)
            if is_real(type.elem_kind)
            else generator.integers(0, 2, shape)
        )
        feeds[placeholder.name] = numpy.asarray(data).astype(
            str if type.elem_kind.value == "string" else dtype_of(type.elem_kind)
        )
    return feeds
