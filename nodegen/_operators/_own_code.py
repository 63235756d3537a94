"""Finds out whether a node's graph may be built by Python that its author wrote.

An expression gives up where it needs a size that is not known. A method or an imported
function just reads `None`, and may take the wrong branch.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from functools import cache
from types import CodeType, ModuleType

from ..graph import NodeDef
from ..graph._internal import Dialect, find_dialects

# These know nothing of types, or else allow for unknown ones.
_SAFE_PACKAGES = {"nodegen", "numpy", *sys.stdlib_module_names}
_GENERATED_METHODS = ("_implied_", "has_fused_activation")


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_own_module(item: object, dialects: list[Dialect]) -> bool:
    return (
        isinstance(item, ModuleType)
        and item.__name__.partition(".")[0] not in _SAFE_PACKAGES
        and all(item.__name__ != dialect.package for dialect in dialects)
    )


def _is_own_method(definition: NodeDef, name: str) -> bool:
    found = inspect.getattr_static(definition.node_class, name, None)
    if isinstance(found, type) or name.startswith(_GENERATED_METHODS):
        return False
    function = found.fget if isinstance(found, property) else found
    module = getattr(function, "__module__", None) or ""
    assert definition.dialect is not None
    return callable(function) and module.startswith(f"{definition.dialect.package}.")


def _calls_own_code(definition: NodeDef, dialects: list[Dialect]) -> bool:
    dialect, kind = definition.dialect, definition.kind
    assert dialect is not None
    functions = [d.code for d in dialect.derivatives.get(kind, {}).values()]
    return any(
        _is_own_module(function.__globals__.get(name), dialects)
        or _is_own_method(definition, name)
        for function in filter(None, [dialect.expansions.get(kind), *functions])
        for name in _names(function.__code__)
    )


@cache
def has_own_code(dialect: Dialect) -> bool:
    """In any expansion or derivative of the dialect, or of one that it uses."""
    dialects = find_dialects([dialect.package], installed=False)
    return any(
        _calls_own_code(row, dialects)
        for used in dialects
        if not used.standard
        for row in used.node_defs.values()
        if row.kind in used.expansions or row.kind in used.derivatives
    )
