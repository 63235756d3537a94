"""Writes a function as a ModelProto. External data is still where it was loaded from."""

from __future__ import annotations

from onnx import GraphProto, ModelProto, helper

from ...graph import Function, GraphError
from ...graph._internal import payload_of
from .._protos import by_callee, reachable
from .._versions import IR_WITH_DEFAULTS, canonical, opset_versions
from . import _ir_version
from ._captures import captures_to_pass
from ._context import Context
from ._graph import GraphWriter
from ._local_functions import LocalFunctions
from ._stale_functions import ExpandingKinds
from ._value_names import ValueNames


class ModelWriter:
    """With `as_loaded`, the model is taken to be unedited: names that the source repeated
    stay repeated, and its functions are trusted to match the bodies of their nodes.

    With `adds_functions`, loaded nodes get the local functions that their file lacked.
    """

    def __init__(
        self,
        root: Function,
        least_ir_version: int = 0,
        as_loaded: bool = False,
        adds_functions: bool = False,
    ) -> None:
        self.root, self.adds_functions = root, adds_functions
        self.names = ValueNames(root, keeps_clashes=as_loaded)
        self.context = context = Context(root, self.names)
        self.residue, self.opsets = context.residue, context.opsets
        kinds = ExpandingKinds(root)
        self.trusts_bodies = as_loaded and kinds.has_loaded_bodies
        stale = kinds.stale(renews_bodies=not as_loaded, adds_missing=adds_functions)
        self.functions = LocalFunctions(stale, self.opsets, _function_body)
        self.ir_version = max(
            least_ir_version, self._own_ir_version(), self.functions.least_ir_version
        )
        context.overloads = self.functions.overloads
        context.passed = captures_to_pass(root, self.functions.overloads)
        context.lists_constants = self.ir_version < IR_WITH_DEFAULTS

    def _own_ir_version(self) -> int:
        """A loaded model keeps its version, unless an edit calls for a later one."""
        if self.residue is None:
            return IR_WITH_DEFAULTS
        loaded = self.residue.proto
        before = opset_versions(loaded.opset_import)
        raised = [
            helper.make_opsetid(domain, version)
            for domain, version in self.opsets.items()
            if version > before.get(domain, version)
        ]
        version = max(int(loaded.ir_version), _ir_version.for_opsets(raised))
        if any(payload_of(input) is not None for input in self.root.inputs):
            return max(version, IR_WITH_DEFAULTS)
        return version

    def write(self) -> ModelProto:
        """The model. A writer serves for one call."""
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
            least = _ir_version.for_opsets(model.opset_import)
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
        """Loaded entries keep their places and their spelling."""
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


def bare_graph(function: Function) -> tuple[GraphProto, dict[str, int]]:
    """The graph without local functions, and the versions of its domains."""
    context = Context(function, ValueNames(function))
    GraphWriter(context, function, context.proto.graph).write()
    return context.proto.graph, context.opsets


def _function_body(function: Function) -> tuple[GraphProto, dict[str, int]]:
    writer = ModelWriter(function)
    return writer.write().graph, writer.opsets
