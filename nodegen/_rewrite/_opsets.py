"""Which version of its domain a module's node is at, and what that version lacks."""

from __future__ import annotations

from collections.abc import Iterable

from .._spec import DEFAULT_OPSETS
from ..graph import MemberDef, Module, Node, NodeDef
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
    what: str, item: NodeDef | MemberDef, domain: str | None, version: int
) -> str:
    if item.until is None or version < item.until:
        wanted = f"{item.since} or later"
    else:
        wanted = f"{item.until - 1} or earlier"
    of_domain = f" of '{domain}'" if domain else ""
    return (
        f"needs {what}, which the module's opset {version}{of_domain} lacks; "
        f"load the model with opset={wanted}"
    )


def missing_class(definition: NodeDef, module: Module) -> str | None:
    """Why the module's opsets cannot hold this kind of node, if they cannot."""
    version = version_for(module, definition)
    if definition.exists_at(version):
        return None
    return _needs(definition.class_name, definition, definition.domain, version)


def _missing_member(node: Node, module: Module) -> str | None:
    definition = node.definition
    version = version_for(module, definition)
    for member, value in zip(definition.members, node._members, strict=True):
        if member.exists_at(version) or member.key(value) == member.key(member.default):
            continue
        what = f"{definition.class_name}'s {member.name}"
        return _needs(what, member, definition.domain, version)
    return None


def missing_feature(nodes: Iterable[Node], module: Module) -> str | None:
    """Why the module's opsets cannot hold these nodes, if they cannot."""
    for node in nodes:
        if not node.definition.is_versioned:
            continue
        reason = missing_class(node.definition, module) or _missing_member(node, module)
        if reason:
            return reason
    return None
