"""Has `torch.onnx.export` write a call as its custom node."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy
import torch
from onnx import AttributeProto, NodeProto
from torch.fx.experimental.symbolic_shapes import is_concrete_int
from torch.utils._pytree import tree_leaves

from .._kernels import shortest_float32
from .._rewrite import is_random
from ..graph import ElemKind, GraphError, Node, NodeDef
from ..graph._internal import Payload, plain_key
from ..graph.queries import home, member_value
from ..onnx._internal import bare_graph, read_plain
from ._calls import SymbolicCall, as_returned, returned_values, split_call, types_of
from ._expansions import Expansion, pytorch_expansion

_draws = itertools.count()


def _plain(name: str, value: object) -> object:
    """Converts an attribute to what the exporter writes unchanged, or refuses it.

    The exporter has no tensor attributes, which is where a double is kept otherwise. It
    writes 32 bits, which nodegen reads as the shortest number that has them.
    """
    if value == () or (isinstance(value, Payload) and not value.array.size):
        raise GraphError(f"PyTorch's exporter cannot write an empty list for {name}")
    if isinstance(value, tuple):
        items = [_plain(name, item) for item in value]
        if len(set(map(type, items))) > 1:
            raise GraphError(f"PyTorch's exporter would give all of {name} one type")
        return items
    if not isinstance(value, Payload):
        return value
    if value.array.dtype.kind not in "if":
        raise GraphError(f"PyTorch's exporter has no {value.array.dtype} for {name}")
    for number in value.array.flat if value.array.dtype.kind == "f" else ():
        with numpy.errstate(over="ignore"):
            rounded = shortest_float32(number)
        if rounded != number and not math.isnan(number):
            raise GraphError(
                f"PyTorch's exporter would round {name} from {number} to {rounded}; "
                "round it yourself, or make it an input"
            )
    return value.array.tolist()


def _attributes(node: Node, attributes: Sequence[AttributeProto]) -> dict[str, Any]:
    members = enumerate(node.definition.members)
    defaults = {
        member.name
        for index, member in members
        if plain_key(member_value(node, index)) == plain_key(member.default)
    }
    found: dict[str, Any] = {}
    for attribute in attributes:
        try:
            found[attribute.name] = _plain(attribute.name, read_plain(attribute))
        except GraphError:
            # A default can be left to the reader.
            if attribute.name not in defaults:
                raise
    if is_random(node):
        # The exporter merges equal custom nodes. ONNX ignores a name that starts so.
        found["__draw"] = next(_draws)
    return found


def _proto(node: Node) -> tuple[NodeProto, int | None]:
    """Returns the node as nodegen writes it, and the version of its domain.

    The version of ONNX's own domain is for the exporter to choose.
    """
    function = home(node)
    for value in filter(None, node.results):
        function.create_save(f"output{value.index}", value)
    graph, opsets = bare_graph(function)
    proto = graph.node[0]
    return proto, opsets[proto.domain] if proto.domain else None


def _custom_node(call: SymbolicCall) -> list[torch.Tensor | None]:
    """Has the exporter write the node itself. Gives a tensor or None for each result."""
    node = call.form.build(types_of(call.tensors))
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


def _fixed(size: torch.SymInt) -> int:
    """Returns a size as a number. The exporter would ignore a guard on a dynamic one."""
    if not is_concrete_int(size):
        raise GraphError(
            "it needs a dynamic size as a number; export with a fixed size"
        )
    return int(size)


def _fits_float32(number: float) -> bool:
    with numpy.errstate(over="ignore"):
        return float(numpy.float32(number)) == number or math.isnan(number)


def _check_expansion(expansion: Expansion, call: SymbolicCall) -> None:
    """Refuses ATen operators that hold a dynamic size, or a number that would be rounded."""
    for size, _ in expansion.fixed_sizes(call.tensors):
        _fixed(size)
    values = filter(None, (*call.node.inputs, *call.node.results))
    if all(value.elem_kind is not ElemKind.FLOAT64 for value in values):
        return
    for name, member in call.form.members.items():
        for number in tree_leaves(member):
            if isinstance(number, int | float) and not _fits_float32(number):
                raise GraphError(
                    f"PyTorch's exporter would round {name}, {number}, to 32 bits; "
                    "make it an input"
                )


def call_for_onnx(
    definition: NodeDef, args: Sequence[Any], kwargs: Mapping[str, object]
) -> object:
    """Makes the calls that the exporter writes for the node. Raises GraphError if none do."""
    if definition.overwrites:
        raise GraphError("it overwrites an input, which ONNX cannot express")
    if definition.side_effects:
        raise GraphError("it has side effects, which ONNX cannot express")
    form, tensors = split_call(definition, args, kwargs)
    call = SymbolicCall(form.with_sizes(_fixed), tensors)
    if not any(call.node.results):
        raise GraphError("it has no result")
    # No ONNX runtime could run a local function of PyTorch's operators.
    if expansion := pytorch_expansion(call.form, tensors):
        _check_expansion(expansion, call)
        pairs = zip(returned_values(call.node), expansion.results(tensors), strict=True)
        found = dict(pairs)
        return as_returned(call.node, list(map(found.get, call.node.results)))
    return as_returned(call.node, _custom_node(call))
