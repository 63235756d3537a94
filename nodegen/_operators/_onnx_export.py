"""Has `torch.onnx.export` write a call as its custom node."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy
import torch
from onnx import AttributeProto, NodeProto

from ..graph import GraphError, Node, NodeDef
from ..graph._internal import Payload, home, shortest_float32
from ..onnx._internal import bare_graph, read_plain
from ._aten_expansions import pytorch_expansion
from ._fake import SymbolicCall
from ._forms import Form, Members, as_returned, example_types, flattened, map_sizes
from ._gradient import returned_values


def _numbers(node: Node, name: str, value: object) -> object:
    """The exporter has no tensor attributes, which is where a double is kept otherwise."""
    if isinstance(value, tuple):
        return [_numbers(node, name, item) for item in value]
    if not isinstance(value, Payload):
        return value
    numbers = value.array.tolist()
    for number in value.array.flat if value.array.dtype.kind == "f" else ():
        with numpy.errstate(over="ignore"):
            rounded = shortest_float32(number)
        if rounded != number and not math.isnan(number):
            warnings.warn(
                f"{node._label}: PyTorch's exporter rounds {name} from {number} to {rounded}",
                stacklevel=2,
            )
    return numbers


def _attributes(node: Node, attributes: Sequence[AttributeProto]) -> dict[str, Any]:
    defaults = {member.name: member.default for member in node.definition.members}
    found = {a.name: _numbers(node, a.name, read_plain(a)) for a in attributes}
    for name in [name for name, value in found.items() if value == []]:
        if defaults.get(name) != ():
            raise GraphError(
                f"PyTorch's exporter cannot write an empty list for {name}"
            )
        del found[name]
    return found


def _proto(node: Node) -> tuple[NodeProto, int | None]:
    """The node as nodegen writes it, and the version of its domain.

    That of ONNX's own domain is for the exporter to choose.
    """
    function = home(node)
    for value in filter(None, node.results):
        function.create_save(f"output{value.index}", value)
    graph, opsets = bare_graph(function)
    proto = graph.node[0]
    return proto, opsets[proto.domain] if proto.domain else None


def _custom_node(form: Form, call: SymbolicCall) -> list[torch.Tensor | None]:
    """A tensor or None for each result."""
    node = form._replace(types=example_types(call.tensors)).build()
    proto, version = _proto(node)
    pairs = zip(node.inputs, call.tensors, strict=True)
    tensors = {value.name: tensor for value, tensor in pairs if value}
    present = [value.index for value in call.node.results if value]
    if present != list(range(len(present))):
        raise GraphError("PyTorch's exporter cannot omit a result before another")
    dtypes, shapes = zip(*map(call.described, present), strict=True)
    if any(size is None for shape in shapes for size in shape):
        raise GraphError("the size of a result depends on the data")
    results = torch.onnx.ops.symbolic_multi_out(
        f"{proto.domain}::{proto.op_type}",
        [tensors.get(name) for name in proto.input],
        _attributes(node, proto.attribute),
        dtypes=dtypes,
        shapes=shapes,
        version=version,
    )
    return [*results, *[None] * (len(node.results) - len(results))]


def _exported(
    definition: NodeDef, args: Sequence[Any], kwargs: Mapping[str, object]
) -> object:
    if definition.overwrites:
        raise GraphError("it overwrites an input, which ONNX cannot express")
    tensors, lengths = flattened(definition, args)
    members = {name: map_sizes(value, int) for name, value in kwargs.items()}
    form = Form(definition, Members(members), tuple(lengths), ())
    call = SymbolicCall(definition, args, members)
    if not any(call.node.results):
        raise GraphError("it has no result")
    # No ONNX runtime could run a local function of PyTorch's operators.
    if expansion := pytorch_expansion(form, tensors):
        pairs = zip(returned_values(call.node), expansion.results(tensors), strict=True)
        found = dict(pairs)
        return as_returned(call.node, list(map(found.get, call.node.results)))
    return as_returned(call.node, _custom_node(form, call))


def export_rule(
    definition: NodeDef,
    mode: Any,
    operator: Any,
    types: Sequence[type],
    args: Sequence[Any],
    kwargs: Mapping[str, object],
) -> object:
    """What a call does while its program is made functional, as the exporter does first.

    This also reaches the calls in a program that was exported earlier.
    """
    if not torch.onnx.is_in_onnx_export():
        return mode.__torch_dispatch__(operator, types, args, kwargs)
    try:
        with mode:
            return _exported(definition, args, kwargs)
    except GraphError as error:
        raise GraphError(f"{operator} cannot be written to ONNX: {error}") from None
