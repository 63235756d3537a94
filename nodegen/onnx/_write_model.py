"""Writes a function as a ModelProto, at the IR version that its content needs.

External data is still where it was loaded from.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from onnx import GraphProto, ModelProto, OperatorSetIdProto, TypeProto, helper

from ..graph import ElemKind, Function, GraphError, Node
from ..graph._internal import payload_of
from ._local_functions import (
    ExpandingKinds,
    LocalFunctions,
    captures_to_pass,
    ir_version_for_functions,
)
from ._opsets import IR_WITH_DEFAULTS, canonical, opset_versions
from ._protos import all_graphs, all_tensors, by_callee, reachable
from ._types import KINDS
from ._write_context import WriteContext
from ._write_graph import GraphWriter


class ModelWriter:
    """Writes one function, with the local functions and the opsets that it needs.

    With `as_loaded`, the model is taken to be unedited: names that the source repeated
    stay repeated, and its functions are trusted to match the bodies of their nodes.
    With `adds_functions`, loaded nodes get the local functions that their file lacked.
    A node for which `has_kernel` holds gets none.
    """

    def __init__(
        self,
        root: Function,
        least_ir_version: int = 0,
        as_loaded: bool = False,
        adds_functions: bool = False,
        has_kernel: Callable[[Node], bool] = lambda node: False,
    ) -> None:
        self.root, self.adds_functions = root, adds_functions
        self.context = context = WriteContext(root, keeps_clashes=as_loaded)
        self.residue, self.opsets = context.residue, context.opsets
        kinds = ExpandingKinds(root)
        self.trusts_bodies = as_loaded and kinds.has_loaded_bodies
        stale = kinds.stale(renews_bodies=not as_loaded, adds_missing=adds_functions)
        stale = [nodes for nodes in stale if not has_kernel(nodes[0])]
        self.functions = LocalFunctions(stale, self.opsets, kinds.reserved())
        self.ir_version = max(
            least_ir_version, self._own_ir_version(), self.functions.least_ir_version
        )
        context.overloads = self.functions.overloads
        context.passed = captures_to_pass(root, self.functions.overloads)
        context.lists_constants = self.ir_version < IR_WITH_DEFAULTS

    def _own_ir_version(self) -> int:
        """Returns the loaded IR version, unless an edit calls for a later one."""
        if self.residue is None:
            return IR_WITH_DEFAULTS
        loaded = self.residue.proto
        before = opset_versions(loaded.opset_import)
        raised = [
            helper.make_opsetid(domain, version)
            for domain, version in self.opsets.items()
            if version > before.get(domain, version)
        ]
        version = max(int(loaded.ir_version), _ir_version_for_opsets(raised))
        if any(payload_of(input) is not None for input in self.root.inputs):
            return max(version, IR_WITH_DEFAULTS)
        return version

    def write(self) -> ModelProto:
        """Returns the model. A writer serves for one call."""
        model = self.context.proto
        if self.residue is None:
            model.producer_name = "nodegen"
        else:
            model.CopyFrom(self.residue.proto)
        GraphWriter(self.context, self.root, model.graph).write()
        self._bring_functions(model)
        self._write_opsets(model)
        if model.ir_version < self.ir_version:
            model.ir_version = self.ir_version
        if self.residue is None:
            least = _ir_version_for_opsets(model.opset_import)
            model.ir_version = max(model.ir_version, least)
        self.functions.write(model)
        return model

    def _bring_functions(self, model: ModelProto) -> None:
        """Adds the local functions of calls that were cloned from another model."""
        present = dict(by_callee(model.functions))
        for (called, _), functions in self.context.callees.items():
            for key, function in reachable([called], functions).items():
                if key not in present:
                    present[key] = function
                    model.functions.append(function)
                    self.context.require(key[0], None)
                elif present[key] != function:
                    raise GraphError(
                        f"it has calls from two models, whose local functions "
                        f"'{function.name}' differ; use inline_functions on one first"
                    )

    def _write_opsets(self, model: ModelProto) -> None:
        """Updates the imports. Loaded entries keep their places and their spelling."""
        loaded = opset_versions(model.opset_import)
        for index in reversed(range(len(model.opset_import))):
            entry = model.opset_import[index]
            domain = canonical(entry.domain)
            if domain not in self.opsets:
                del model.opset_import[index]
            elif loaded[domain] != self.opsets[domain]:
                entry.version = self.opsets[domain]
        for domain in sorted(self.opsets.keys() - loaded):
            model.opset_import.add(domain=domain, version=self.opsets[domain])


_FIRST_VERSIONS = {
    ElemKind.BFLOAT16: 4,
    ElemKind.FLOAT8_E4M3FN: 9,
    ElemKind.FLOAT8_E4M3FNUZ: 9,
    ElemKind.FLOAT8_E5M2: 9,
    ElemKind.FLOAT8_E5M2FNUZ: 9,
    ElemKind.INT4: 10,
    ElemKind.UINT4: 10,
    ElemKind.FLOAT4_E2M1FN: 11,
    ElemKind.FLOAT8_E8M0FNU: 12,
    ElemKind.INT2: 13,
    ElemKind.UINT2: 13,
    ElemKind.FLOAT6_E2M3FN: 14,
    ElemKind.FLOAT6_E3M2FN: 14,
}
_BY_DATA_TYPE = {n: _FIRST_VERSIONS.get(kind, 0) for n, kind in KINDS.items()}
_WITH_SPARSE_INITIALIZERS, _WITH_OPTIONAL_AND_SPARSE_TYPES = 6, 8


def _ir_version_for_opsets(opsets: Iterable[OperatorSetIdProto]) -> int:
    """Returns the IR version of the onnx release that brought the newest of `opsets`."""
    named = [helper.make_opsetid(canonical(o.domain), o.version) for o in opsets]
    return max(
        (helper.find_min_ir_version_for([o], ignore_unknown=True) for o in named),
        default=0,
    )


def _ir_version_for_type(type: TypeProto) -> int:
    match type.WhichOneof("value"):
        case "tensor_type":
            return _BY_DATA_TYPE.get(type.tensor_type.elem_type, 0)
        case "sparse_tensor_type":
            kind = _BY_DATA_TYPE.get(type.sparse_tensor_type.elem_type, 0)
            return max(kind, _WITH_OPTIONAL_AND_SPARSE_TYPES)
        case "optional_type":
            element = _ir_version_for_type(type.optional_type.elem_type)
            return max(element, _WITH_OPTIONAL_AND_SPARSE_TYPES)
        case "sequence_type":
            return _ir_version_for_type(type.sequence_type.elem_type)
        case "map_type":
            return _ir_version_for_type(type.map_type.value_type)
    return 0


def _ir_versions_for_graph(graph: GraphProto) -> Iterator[int]:
    for info in (*graph.input, *graph.output, *graph.value_info):
        yield _ir_version_for_type(info.type)
    if graph.sparse_initializer:
        yield _WITH_SPARSE_INITIALIZERS
    inputs = {info.name for info in graph.input}
    if any(tensor.name not in inputs for tensor in graph.initializer):
        yield IR_WITH_DEFAULTS


def ir_version_for_content(model: ModelProto) -> int:
    """The least version that has the model's element kinds, types and functions."""
    versions = [_BY_DATA_TYPE.get(t.data_type, 0) for t in all_tensors(model)]
    versions.append(ir_version_for_functions(model.functions))
    for graph in all_graphs(model):
        if isinstance(graph, GraphProto):
            versions += _ir_versions_for_graph(graph)
        for node in graph.node:
            versions += [
                _ir_version_for_type(a.tp) for a in node.attribute if a.HasField("tp")
            ]
    return max(versions)
