"""Finds the dialects of generated packages, and the installed ones."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from importlib import import_module
from types import ModuleType

from .._typesystem._errors import GraphError
from ._dialect import Dialect


def _dialect_of(package: object) -> Dialect:
    module = import_module(package) if isinstance(package, str) else package
    if not isinstance(module, ModuleType) or not hasattr(module, "NODE_DEFS"):
        raise GraphError(f"{package!r} is not a package that nodegen generated")
    dialect: Dialect = import_module(f"{module.__name__}._defs").DIALECT
    return dialect


@cache
def _installed() -> list[Dialect]:
    from importlib.metadata import entry_points

    entries = sorted(entry_points(group="nodegen.dialects"), key=lambda e: e.name)
    return [_dialect_of(entry.load()) for entry in entries]


def find_dialects(packages: Iterable[object], installed: bool = True) -> list[Dialect]:
    """The dialects of `packages` and those that they use, then the installed ones.

    A package is given as a module or by its import path.
    """
    if isinstance(packages, str | ModuleType):
        packages = [packages]
    found = [_dialect_of(package) for package in packages]
    for dialect in found:
        found += [used for used in map(_dialect_of, dialect.uses) if used not in found]
    if installed:
        found += _installed()
    return list(dict.fromkeys(found))
