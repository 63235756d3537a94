"""Finds the local functions of a file that are no longer their nodes' expansions.

Such a function says what its node computed when it was saved. So the node loads as
today's class only if today's expansion would give the same function.
"""

from __future__ import annotations

import hashlib
from collections import ChainMap
from collections.abc import Iterable, MutableMapping, Sequence
from itertools import chain

import numpy
from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto

from ..graph import GraphError, Module, Node, nested_functions
from ..graph._internal import node_key
from ..graph.abi import Array, Dialect
from ..graph.queries import unknown_meaning
from ._inline_functions import inline_in_proto
from ._local_functions import function_for, function_nodes, is_made_by_nodegen
from ._opsets import canonical, find_definition, opset_versions
from ._protos import Callee, Functions, by_callee, graphs_in, reachable
from ._residue import ModelResidue, NodeResidue, residue_of
from ._spans import content_of
from ._tensors import DensePayload

# A function was made from a float member in full, and its file holds 32 bits of that.
# This relative tolerance leaves room for arithmetic such as `1 - momentum`.
_ROUNDING = 1e-5

# What each name of a graph holds, as a digest of how it is computed.
_Scope = MutableMapping[str, bytes]


def expanding_functions(model: ModelProto, dialects: Sequence[Dialect]) -> set[Callee]:
    """Returns the model's functions that stand for the expansion of a dialect's node."""
    opsets, found = opset_versions(model.opset_import), set()
    for (domain, op, overload), function in by_callee(model.functions).items():
        match find_definition(dialects, domain, op, opsets.get(domain)):
            case dialect, row, _ if not dialect.native:
                # Once the `expand` is gone, nothing ties the reference to the file.
                was_expansion = row.has_reference and is_made_by_nodegen(function)
                if row.expands or row.grad_of or was_expansion:
                    found.add((domain, op, overload))
    return found


def changed_functions(module: Module, keys: set[Callee]) -> set[Callee]:
    """Returns those functions that differ from the expansion of a node that calls them."""
    model = residue_of(module, ModelResidue)
    assert model is not None
    functions = by_callee(model.proto.functions)
    changed, seen = set(), set()
    for node in chain(*nested_functions(module.main)):
        residue, definition = residue_of(node, NodeResidue), node.definition
        if residue is None or unknown_meaning(node):
            continue
        key = definition.domain or "", definition.op, residue.overload
        if key not in keys or key in changed:
            continue
        instance = key, node_key(node, operands=[v and v.type for v in node._inputs])
        if instance in seen:
            continue
        seen.add(instance)
        try:
            stored = _Meaning(_as_called(key, residue, functions, module))
            today = function_for(node, dict(module.opsets))
            if _Meaning(today, stored if _has_floats(node) else None).key != stored.key:
                changed.add(key)
        except GraphError:
            changed.add(key)
    return changed


def _as_called(
    key: Callee, call: NodeResidue, functions: Functions, module: Module
) -> FunctionProto:
    """Returns a function with the call's attributes, and the functions that it calls inlined."""
    function = functions[key]
    model = ModelProto(functions=reachable([key], functions).values())
    for domain, version in module.opsets.items():
        model.opset_import.add(domain=domain, version=version)
    outputs = [f"output{index}" for index in range(len(function.output))]
    inputs = [f"input{index}" for index in range(len(function.input))]
    model.graph.node.add(
        domain=function.domain,
        op_type=function.name,
        overload=function.overload,
        input=inputs,
        output=outputs,
        attribute=[stored.proto for stored in call.attributes],
    )
    inline_in_proto(model, None)
    return FunctionProto(input=inputs, output=outputs, node=function_nodes(model.graph))


def _has_floats(node: Node) -> bool:
    # The nodes of a body may have such members too.
    types = {member.type for member in node.definition.members}
    return not types.isdisjoint(("float", "floats", "function"))


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()


class _Meaning:
    """A key for a function that ignores its names, and the order of its nodes.

    Floats that differ from some of `near` only by rounding count as those.
    """

    def __init__(self, function: FunctionProto, near: _Meaning | None = None) -> None:
        self._floats: dict[bytes, Array] = {}
        self._near: dict[bytes, Array] = near._floats if near else {}
        scope = {name: _digest(index) for index, name in enumerate(function.input)}
        self.key = self._outputs(function.node, function.output, scope, depth=0)

    def _outputs(
        self,
        nodes: Iterable[NodeProto],
        names: Iterable[str],
        scope: _Scope,
        depth: int,
    ) -> list[bytes]:
        for node in nodes:
            attributes = {
                a.name: self._attribute(a, scope, depth) for a in node.attribute
            }
            inputs = [scope.get(name) for name in node.input]
            while inputs and inputs[-1] is None:
                inputs.pop()
            operator = canonical(node.domain), node.op_type
            call = _digest(operator, sorted(attributes.items()), inputs)
            for index, name in enumerate(node.output):
                if name:
                    scope[name] = _digest(call, index)
        return [scope.get(name, b"") for name in names]

    def _attribute(self, attribute: AttributeProto, scope: _Scope, depth: int) -> bytes:
        if bodies := graphs_in([attribute]):
            return _digest([self._body(body, scope, depth + 1) for body in bodies])
        if attribute.HasField("t"):
            return self._array(DensePayload(attribute.t).array)
        if attribute.HasField("f") or attribute.floats:
            return self._array(numpy.array(attribute.floats[:] or attribute.f))
        return hashlib.sha256(content_of(attribute)).digest()

    def _body(self, graph: GraphProto, outer: _Scope, depth: int) -> list[bytes]:
        scope = {info.name: _digest(depth, i) for i, info in enumerate(graph.input)}
        for tensor in graph.initializer:
            scope[tensor.name] = self._array(DensePayload(tensor).array)
        outputs = [info.name for info in graph.output]
        return self._outputs(graph.node, outputs, ChainMap(scope, outer), depth)

    def _array(self, array: Array) -> bytes:
        data = (
            array.tolist()
            if array.dtype.hasobject
            else hashlib.sha256(array.tobytes()).digest()
        )
        key = _digest(array.dtype, array.shape, data)
        if array.dtype.kind != "f" or key in self._near:
            return key
        for other_key, other in self._near.items():
            is_alike = (other.dtype, other.shape) == (array.dtype, array.shape)
            if is_alike and numpy.allclose(array, other, rtol=_ROUNDING, atol=0):
                return other_key
        self._floats[key] = array
        return key
