"""Which version of its domain a module's node is at, and what that version lacks."""

from __future__ import annotations

from collections.abc import Iterable

from .._spec import DEFAULT_OPSETS
from ..graph import FieldDef, Module, Node, NodeDef
from ..graph.abi import Dialect


def default_version(domain: str, dialect: Dialect | None) -> int:
    """The version of a domain that a module does not list."""
    if domain in DEFAULT_OPSETS:
        return DEFAULT_OPSETS[domain]
    return dialect.version_of(domain) if dialect else 1


def version_of(module: Module, domain: str, dialect: Dialect | None) -> int:
    """The module's version of a domain."""
    return module.opsets.get(domain) or default_version(domain, dialect)


def version_for(module: Module, definition: NodeDef) -> int:
    """The module's version of the domain that a kind of node is in."""
    return version_of(module, definition.domain or "", definition.dialect)


def _needs(
    what: str, item: NodeDef | FieldDef, definition: NodeDef, version: int
) -> str:
    if item.until is None or version < item.until:
        wanted, others = item.since, "later"
    else:
        wanted, others = item.until - 1, "earlier"
    if not definition.domain:
        return (
            f"needs {what}, which the module's opset {version} lacks; "
            f"load the model with opset={wanted} or {others}"
        )
    return (
        f"needs {what}, which the module's version {version} of '{definition.domain}' "
        f"lacks; first convert it to version {wanted}, with `passes.migrate` or `nodegen convert`"
    )


def missing_class(definition: NodeDef, module: Module) -> str | None:
    """Why the module's opsets cannot hold this kind of node, if they cannot."""
    version = version_for(module, definition)
    if definition.exists_at(version):
        return None
    what, dialect = definition.class_name, definition.dialect
    if dialect is not None and (dialect.history or dialect.is_frozen):
        what = f"the {what} of version {dialect.version}"
    return _needs(what, definition, definition, version)


def _missing_field(node: Node, module: Module) -> str | None:
    definition = node.definition
    version = version_for(module, definition)
    for field in definition.versioned_fields:
        what = f"{definition.class_name}'s {field.name}"
        value = getattr(node, field.python_name)
        if field.exists_at(version):
            if value is None and not field.optional:
                return f"lacks {what}, which version {version} requires"
        elif field.is_set(value):
            return _needs(what, field, definition, version)
    return None


def missing_feature(nodes: Iterable[Node], module: Module) -> str | None:
    """Why the module's opsets cannot hold these nodes, if they cannot."""
    for node in nodes:
        if not node.definition.is_versioned:
            continue
        reason = missing_class(node.definition, module) or _missing_field(node, module)
        if reason:
            return reason
    return None
