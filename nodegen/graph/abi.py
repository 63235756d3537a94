"""Everything that generated code takes from the runtime, beyond `nodegen.graph`.

This is the contract between a generated package and later releases, numbered by
`FORMAT_VERSION`. Write against it only to define a node class by hand.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from importlib import import_module

from .._spec import FORMAT_VERSION
from ._dialect import DerivativeTable, Dialect, ReferenceTable, Table
from ._gradients import add_grad_node
from ._ir._fields import (
    Field,
    ReadOnly,
    input_field,
    member_field,
    optional_input_field,
    optional_result_field,
    result_field,
    sparse_input_field,
    sparse_result_field,
    stored_member,
    variadic_input_field,
    variadic_result_field,
)
from ._ir._node import Conditions
from ._ir._value import checked_value as value_of
from ._node_def import DeclaredDef, UserType
from ._rules import (
    Attempt,
    Matches,
    Rule,
    by_name,
    has_default,
    holds,
    if_known,
    is_between,
    is_literal,
    knows_member,
    means_default,
    member_is,
    member_is_between,
    member_means,
    migrated_member,
    results_of,
)
from ._typesystem._partial import known, known_values, maximum, minimum
from ._typesystem._payload import Array

__all__ = [
    "FORMAT_VERSION",
    "Array",
    "Attempt",
    "Conditions",
    "DeclaredDef",
    "DerivativeTable",
    "Dialect",
    "Field",
    "LazyModule",
    "Matches",
    "ReadOnly",
    "ReferenceTable",
    "Rule",
    "Table",
    "UserType",
    "add_grad_node",
    "by_name",
    "has_default",
    "holds",
    "if_known",
    "input_field",
    "is_between",
    "is_literal",
    "known",
    "known_values",
    "knows_member",
    "lazy_exports",
    "maximum",
    "means_default",
    "member_field",
    "member_is",
    "member_is_between",
    "member_means",
    "migrated_member",
    "minimum",
    "optional_input_field",
    "optional_result_field",
    "require_format",
    "result_field",
    "results_of",
    "sparse_input_field",
    "sparse_result_field",
    "stored_member",
    "value_of",
    "variadic_input_field",
    "variadic_result_field",
]


def require_format(version: int, package: str) -> None:
    """Raises ImportError if a package was generated in another format version."""
    if version != FORMAT_VERSION:
        raise ImportError(
            f"{package} was generated in format {version}, but this nodegen runs format "
            f"{FORMAT_VERSION}; regenerate it with `nodegen build`"
        )


def lazy_exports(
    package: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """Returns a `__getattr__` and a `__dir__` that import a package's names on demand.

    `homes` maps each name to its module, or to nothing if it is a subpackage.
    """

    def get(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        if not homes[name]:
            return import_module(f"{package}.{name}")
        value = getattr(import_module(f"{package}.{homes[name]}"), name)
        setattr(sys.modules[package], name, value)
        return value

    return get, lambda: sorted({*homes, *vars(sys.modules[package])})


class LazyModule:
    """Stands for a module in a generated module's globals, until it is first used.

    Then it imports `path`, which is relative, and puts the module in its own place.
    """

    def __init__(self, scope: dict[str, object], name: str, path: str) -> None:
        self.__scope, self.__name, self.__path = scope, name, path

    def __getattr__(self, attribute: str) -> object:
        if attribute.startswith("__"):  # tools that scan a module must import nothing
            raise AttributeError(attribute)
        module = import_module(self.__path, str(self.__scope["__package__"]))
        self.__scope[self.__name] = module
        return getattr(module, attribute)
