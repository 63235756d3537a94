"""Domains and their versions, and what an operator is like in one of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache

from onnx import AttributeProto, ModelProto, OperatorSetIdProto, defs

from .._spec import DEFAULT_OPSETS
from ..graph import NodeDef
from ..graph.abi import Dialect

# The operators that are part of the format itself: it has no other way to give a value
# a second name, or to hold a constant in a function.
IDENTITY, CONSTANT = "Identity", "Constant"
# From this IR version on, an initializer need not be an input, and one that is can be fed.
IR_WITH_DEFAULTS = 4
# The provider of a loaded module. It asks onnx for the types of opaque nodes.
PROVIDER = "nodegen_ops.onnx.helpers.provider.OnnxProvider"
# onnxruntime's own operators, and their domains. Few models have any, so the dialect is
# imported only for an operator that no other defines.
RUNTIME_DIALECT, RUNTIME_DOMAINS = "nodegen_ops.onnxruntime", ("com.microsoft", "")


def canonical(domain: str) -> str:
    """Returns the domain's usual spelling: the default one is empty, not `ai.onnx`."""
    if domain == "ai.onnx":
        return ""
    return domain


def opset_versions(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    """The version of each domain that a model or function imports."""
    return {canonical(entry.domain): entry.version for entry in imports}


class VersionedDef:
    """The fields of a definition that exist in one version of its domain."""

    def __init__(self, definition: NodeDef, version: int) -> None:
        self.definition, self.version = definition, version
        self.inputs = [field for field in definition.inputs if field.exists_at(version)]
        self.results = [
            field for field in definition.results if field.exists_at(version)
        ]
        self.members = {m.name: m for m in definition.members if m.exists_at(version)}
        self.input_names = [field.name for field in self.inputs]
        self.result_names = [field.name for field in self.results]
        values = (*definition.inputs, *definition.results)
        self.is_flat = not any(f.variadic or f.since or f.until for f in values)
        self.defaults = {member.name: member.default for member in definition.members}
        self.required = [
            m.name
            for m in self.members.values()
            if m.default is None and not m.optional
        ]
        is_standard = definition.dialect is not None and definition.dialect.standard
        # Only a custom node stores the lengths by which two lists can be told apart.
        has_two_lists = sum(field.variadic for field in definition.inputs) > 1
        self.is_custom = not is_standard or has_two_lists


versioned_def = cache(VersionedDef)


def _is_too_new(dialect: Dialect, domain: str, op: str, version: int) -> bool:
    """Whether the operator may have changed since the dialect was written."""
    newest = dialect.version_of(domain)
    if version <= newest:
        return False
    if defs.has(op, version, domain):
        return defs.get_schema(op, version, domain).since_version > newest
    return domain not in DEFAULT_OPSETS  # there, the version counts ONNX's operators


def find_definition(
    dialects: Sequence[Dialect], domain: str, op: str, version: int | None
) -> tuple[Dialect, NodeDef, int] | None:
    """The first definition of an operator that can be imported at `version`."""
    for dialect in dialects:
        at = version or dialect.version_of(domain)
        if domain == dialect.domain:
            if dialect.skips(at):
                continue
            dialect = dialect.at(at)
        for definition in dialect.by_wire_name.get((domain, op), ()):
            can_import = (
                definition.exists_at(at) and definition.kind in dialect.importers
            )
            if can_import and not _is_too_new(dialect, domain, op, at):
                return dialect, definition, at
    return None


def default_opset(model: ModelProto) -> int:
    """The version of the default domain."""
    # The functions have the say if only they use the default domain.
    for imports in (model.opset_import, *(f.opset_import for f in model.functions)):
        versions = opset_versions(imports)
        if "" in versions:
            return versions[""]
    # Before IR version 3 there were no opsets, and only the first operators.
    return 1


Parameter = defs.OpSchema.FormalParameter


class Schema:
    """One version of an operator. onnx builds these tables anew at each access."""

    def __init__(self, schema: defs.OpSchema) -> None:
        self.onnx = schema
        self.since = schema.since_version
        self.attributes = schema.attributes
        self.inputs, self.outputs = schema.inputs, schema.outputs
        self.defaults: dict[str, AttributeProto] = {
            name: attribute.default_value
            for name, attribute in self.attributes.items()
            if attribute.default_value.type
        }


@cache
def schema_at(op: str, opset: int, domain: str = "") -> Schema | None:
    """Returns onnx's schema of an operator, or None if that opset has no such operator."""
    if not defs.has(op, opset, domain):
        return None
    schema = defs.get_schema(op, opset, domain)
    if schema.since_version < opset:
        # One object for each version, so that `is` tells whether it changed.
        return schema_at(op, schema.since_version, domain)
    return Schema(schema)
