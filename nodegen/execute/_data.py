"""What values hold during a run: arrays, lists of them, or PyTorch's own objects."""

from __future__ import annotations

from typing import Any

import numpy

from .._kernels import as_texts, constant_array
from ..graph import Constant, NodeValue, TensorType
from ..graph._internal import NumberPayload, Payload, as_payload, payload_of
from ..graph.helpers import is_constant


def as_numpy(data: object) -> Any:
    """With arrays for tensors and numbers. Memory is shared where it can be."""
    if isinstance(data, list | tuple):
        return list(map(as_numpy, data))
    if isinstance(data, int | float | complex):
        return numpy.array(data)
    if hasattr(data, "detach"):
        from ._torch import array_of

        return array_of(data)
    return data


def copied(data: object) -> object:
    """As `as_numpy`, but it shares no memory with anything."""
    data = as_numpy(data)
    if isinstance(data, list):
        return list(map(copied, data))
    if isinstance(data, numpy.ndarray | dict):
        return data.copy()
    return data


def constant_payload(value: NodeValue) -> Payload | None:
    """That of a constant, or of a node with the role `constant`."""
    if isinstance(value.node, Constant):
        return payload_of(value.node)
    if not is_constant(value):
        return None
    return as_payload(constant_array(value))


def payload_data(payload: Payload) -> object:
    """A program may give None or a text, which is no tensor."""
    if isinstance(payload, NumberPayload) and not isinstance(payload.type, TensorType):
        return payload.value
    if payload.array.dtype.kind == "O":
        return as_texts(payload.array)
    return payload.array
