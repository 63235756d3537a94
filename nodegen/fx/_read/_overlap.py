"""Shows the graph which of its constants and inputs share memory."""

from __future__ import annotations

from collections.abc import Mapping

import torch

from ...graph import Constant, Function, NodeValue, OpaqueNode
from ...graph._internal import (
    declare,
    declared_type,
    may_write,
    payload_of,
    write_order,
)
from .._memory import Group, by_memory
from .._overlap import overlap
from .._schema import wire_name
from .._tensors import TensorPayload


def _bind_payloads(values: list[NodeValue]) -> None:
    """Has the constants among `values` pickled together, so that they still overlap."""
    found = [payload_of(v.node) for v in values if isinstance(v.node, Constant)]
    payloads = [payload for payload in found if isinstance(payload, TensorPayload)]
    group = Group([payload.tensor for payload in payloads])
    for index, payload in enumerate(payloads):
        payload.place = group, index


def join_overlapping(
    function: Function, tensors: Mapping[NodeValue, torch.Tensor]
) -> None:
    """Leads values that share written memory through one node, which orders their uses."""
    if not may_write(function):
        return
    read = {value: tensor for value, tensor in tensors.items() if value._uses}
    groups = [group for group in by_memory(read) if len(group) > 1]
    if not groups:
        return
    writes = write_order(function)
    for group in list(filter(writes.is_ever_written, groups)):
        _join(function, group)
        _bind_payloads(group)


def _join(function: Function, values: list[NodeValue]) -> None:
    domain, op = wire_name(overlap)
    node = OpaqueNode(
        op,
        values,
        domain=domain,
        result_types=[declared_type(value) for value in values],
        aliases=range(len(values)),
        name="overlap",
    )
    function.add(node, before=next(iter(function)))
    for value, result in zip(values, node.results, strict=True):
        declare(result, is_trusted=True)
        value.type_unsafe_replace_all_uses_with(result)
