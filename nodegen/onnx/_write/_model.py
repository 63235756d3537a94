"""Writes a function as a ModelProto. External data is still where it was loaded from."""

from __future__ import annotations

from functools import cache

from onnx import GraphProto, ModelProto, helper

from ..._rewrite import default_version
from ...graph import Function, GraphError, NodeDef, nested_functions
from ...graph._internal import Dialect
from .._codec import DEFAULT_CODEC, Codec, codec_of
from .._residue import ModelResidue, residue_of
from .._versions import Shape, canonical, shape_at
from . import _ir_version
from ._graph import GraphWriter
from ._local_functions import LocalFunctions
from ._value_names import ValueNames


def _storage_codec(root: Function) -> Codec:
    """The codec of the first dialect in the graph that has one."""
    definitions = {node.definition: None for f in nested_functions(root) for node in f}
    dialects = (definition.dialect for definition in definitions)
    return next((codec_of(d) for d in dialects if d and d.codec), DEFAULT_CODEC)


class ModelWriter:
    """A sketch is for shape inference: it declares every type, and has no large weight."""

    def __init__(
        self,
        root: Function,
        is_sketch: bool = False,
        least_ir_version: int = 0,
        keeps_clashes: bool = False,
    ) -> None:
        self.root, self.is_sketch = root, is_sketch
        self.residue = residue_of(root.module, ModelResidue)
        self.opsets = {
            canonical(d): version for d, version in root.module.opsets.items()
        }
        self.proto = ModelProto()
        self.names = ValueNames(root, keeps_clashes)
        self.shape_of = cache(self._shape_of)
        self.codec = _storage_codec(root)
        if self.residue is None:
            self.require("", None)
        self.functions = LocalFunctions(root, self.opsets, _function_body)
        self.ir_version = max(
            least_ir_version, self._own_ir_version(), self.functions.least_ir_version
        )
        self.lists_constants = self.ir_version < _ir_version.WITH_DEFAULTS

    def _own_ir_version(self) -> int:
        """A loaded model keeps its version, unless an edit calls for a later one."""
        if self.residue is None:
            return _ir_version.WITH_DEFAULTS
        loaded = self.residue.proto
        before = {canonical(o.domain): o.version for o in loaded.opset_import}
        raised = [
            helper.make_opsetid(domain, version)
            for domain, version in self.opsets.items()
            if version > before.get(domain, version)
        ]
        has_defaults = any(p._default is not None for p in self.root.inputs)
        return max(
            int(loaded.ir_version),
            _ir_version.for_opsets(raised),
            _ir_version.WITH_DEFAULTS * has_defaults,
        )

    def require(self, domain: str, dialect: Dialect | None) -> int:
        """The version of a domain, which the model then imports."""
        return self.opsets.setdefault(domain, default_version(domain, dialect))

    def version_for(self, domain: str, op: str, dialect: Dialect | None) -> int:
        """As `require`, but a file that used an operator without its import stays so."""
        if domain in self.opsets or not (
            self.residue and (domain, op) in self.residue.ops
        ):
            return self.opsets.get(domain) or self.require(domain, dialect)
        return dialect.version_of(domain) if domain and dialect else 1

    def _shape_of(self, definition: NodeDef) -> Shape:
        version = self.version_for(
            definition.domain or "", definition.op, definition.dialect
        )
        if not definition.exists_at(version):
            raise GraphError(_no_such_node(definition, version))
        return shape_at(definition, version)

    def write(self) -> ModelProto:
        model = self.proto
        if self.residue is None:
            model.producer_name = "nodegen"
        else:
            model.CopyFrom(self.residue.proto)
        GraphWriter(self, self.root, model.graph).write()
        self._write_opsets(model)
        if model.ir_version < self.ir_version:
            model.ir_version = self.ir_version
        if self.residue is None:
            least = _ir_version.for_opsets(model.opset_import)
            model.ir_version = max(model.ir_version, least)
        self.functions.write(model)
        return model

    def _write_opsets(self, model: ModelProto) -> None:
        """Loaded entries keep their places and their spelling."""
        loaded = {
            canonical(entry.domain): entry.version for entry in model.opset_import
        }
        for index in reversed(range(len(model.opset_import))):
            entry = model.opset_import[index]
            domain = canonical(entry.domain)
            if domain not in self.opsets:
                del model.opset_import[index]
            elif loaded[domain] != self.opsets[domain]:
                entry.version = self.opsets[domain]
        for domain in sorted(self.opsets.keys() - loaded):
            model.opset_import.add(domain=domain, version=self.opsets[domain])


def _function_body(function: Function) -> tuple[GraphProto, dict[str, int]]:
    writer = ModelWriter(function)
    return writer.write().graph, writer.opsets


def _no_such_node(definition: NodeDef, version: int) -> str:
    index = definition.dialect.by_wire_name if definition.dialect else {}
    rows = index.get((definition.domain, definition.op), ())
    others = [row.class_name for row in rows if row.exists_at(version)]
    hint = f"use {others[0]}, or change" if others else "change"
    return (
        f"{definition.class_name} does not exist at opset {version} of the domain "
        f"'{definition.domain}'; {hint} the module's opsets"
    )
