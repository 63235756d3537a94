"""Finds out what code a node rests on, so that nothing prepared for it is misapplied."""

from __future__ import annotations

import ast
import hashlib
import inspect
import sys
import uuid
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType

from ..fx._internal import names_read_by
from ..graph import NodeDef
from ..graph._internal import Dialect, find_dialects

# These know nothing of types, or else allow for unknown ones.
_SAFE_PACKAGES = {"nodegen", "numpy", *sys.stdlib_module_names}
_GENERATED_METHODS = ("_implied_", "has_fused_activation")


def _is_own_name(module: str, dialects: list[Dialect]) -> bool:
    if module.partition(".")[0] in _SAFE_PACKAGES:
        return False
    return all(module != dialect.package for dialect in dialects)


def _is_own_module(item: object, dialects: list[Dialect]) -> bool:
    return isinstance(item, ModuleType) and _is_own_name(item.__name__, dialects)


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
        for name in names_read_by(function.__code__)
    )


@cache
def has_own_code(dialect: Dialect) -> bool:
    """Whether an expansion or a derivative, here or in a used dialect, calls its author's Python.

    An expression gives up where it needs a size that is not known. A method or an
    imported function just reads `None`, and may take the wrong branch.
    """
    dialects = find_dialects([dialect.package], installed=False)
    return any(
        _calls_own_code(row, dialects)
        for used in dialects
        if not used.standard
        for row in used.node_defs.values()
        if row.kind in used.expansions or row.kind in used.derivatives
    )


def _sources(package: str) -> list[bytes]:
    folder = Path(sys.modules[package].__path__[0])
    return [path.read_bytes() for path in sorted(folder.rglob("*.py"))]


def _imported_modules(source: bytes) -> Iterator[str]:
    for statement in ast.walk(ast.parse(source)):
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and not statement.level:
            yield statement.module or ""


@cache
def fingerprint(dialect: Dialect) -> str:
    """Returns a text that changes with the dialect, those that it uses, and nodegen.

    A module of the author's own may depend on anything. A dialect that imports one gets
    a new text in each process.
    """
    dialects = find_dialects([dialect.package], installed=False)
    digest = hashlib.sha256(b"".join(_sources("nodegen")))
    for used in dialects:
        sources = _sources(used.package)
        if not sources:
            return uuid.uuid4().hex
        for source in sources:
            digest.update(source)
            for module in () if used.standard else _imported_modules(source):
                if module != "nodegen_ops" and _is_own_name(module, dialects):
                    return uuid.uuid4().hex
    return digest.hexdigest()
