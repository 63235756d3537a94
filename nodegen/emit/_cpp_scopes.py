"""Finds what a name stands for, in the Python that is translated into C++.

A global thing has a dotted path. One with a leading dot lies in the generated package.
"""

from __future__ import annotations

import ast
import re
import textwrap
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from .._folders import HELPERS_PACKAGE
from .._spec import MEMBER_ROWS
from ..defs._internal import (
    HELPERS,
    QUALIFIED_HELPERS,
    Dialect,
    Field,
    Member,
    Node,
    UserType,
    walk,
)
from ._expressions import ABI_MODULE, HELPERS_MODULE

FACETS = ("type", "rank", "dims", "elem_kind", "scale", "offset")
_RUNTIME = re.compile(r"^nodegen\.graph\.(helpers\.|dims\.|abi\.)?(?=\w)")
_MODULES = ("helpers", "dims", "abi")


def _stubs(table: str) -> dict[str, ast.FunctionDef]:
    stubs = {}
    for line in table.strip().splitlines():
        path, signature = line.split(maxsplit=1)
        [stub] = ast.parse(f"def {signature}: ...").body
        assert isinstance(stub, ast.FunctionDef)
        stubs[path] = stub
    return stubs


# What nodes_python.h has for each function, with Python's parameters.
BUILT_IN = _stubs("""
    abs                   abs(x)
    bool                  truth(x)
    enumerate             enumerate(iterable, start=0)
    float                 real(x)
    int                   to_int(x)
    list                  to_list(items=())
    max                   maximum(*items, default=...)
    min                   minimum(*items, default=...)
    pow                   power(base, exp)
    range                 range(first, second=..., step=1)
    reversed              reversed(items)
    round                 nearest(number)
    sorted                sorted(items, *, reverse=False)
    sum                   sum(items, start=0)
    tuple                 to_tuple(items=())
    zip                   zip(*sequences, strict=False)
    math.ceil             ceil(x)
    math.floor            floor(x)
    math.isfinite         is_finite(x)
    math.isnan            is_nan(x)
    math.log2             log2(x)
    math.prod             prod(items, *, start=1)
    math.sqrt             sqrt(x)
    nodegen.Symbol        open_dim(name=None, is_size=False)
    nodegen.broadcast     broadcast(*values)
    nodegen.by_name       same(case)
    nodegen.known         known(facet)
    nodegen.known_values  known(content)
    nodegen.matmul        matmul(lhs, rhs)
    nodegen.maximum       maximum(*items, default=...)
    nodegen.minimum       minimum(*items, default=...)
    nodegen.shape_value   shape_value(value)
    nodegen.tensor        tensor(elem_kind, dims=None, scale=None, offset=None)
    nodegen.unknown       unknown()
    nodegen.with_dims     with_dims(like, dims)
    """)
METHODS = _stubs("""
    append      append(self, item)
    count       count(self, item)
    extend      extend(self, items)
    index       index(self, item)
    startswith  starts_with(self, prefix)
    """)


class Untranslatable(Exception):
    """The Python has no translation. The message says which part."""


def is_readable(field: Field) -> bool:
    """Whether a translated expression can read the field."""
    if not isinstance(field, Member) or not isinstance(field.type, str):
        return not isinstance(getattr(field, "type", None), UserType)
    return MEMBER_ROWS[field.type].item not in ("Array", "Function", "bytes")


@dataclass(frozen=True)
class Scope:
    """The paths of a module's names, and the C++ names of the variables around a place.

    `node` is what `self` stands for. `selves` are the C++ variables that hold a node.
    """

    paths: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    node: Node | None = None
    selves: frozenset[str] = frozenset()

    def with_variables(self, names: Mapping[str, str]) -> Scope:
        return replace(self, variables={**self.variables, **names})

    def is_node(self, part: ast.expr) -> bool:
        return isinstance(part, ast.Name) and self.variables.get(part.id) in self.selves

    def path(self, part: ast.expr) -> str | None:
        """Returns the path of a global name, or of an attribute of one."""
        match part:
            case ast.Attribute(ast.Name("self"), "Mode") if self.node:
                return f".{self.node.mode.python_name}" if self.node.mode else None
            case ast.Attribute(owner, name) if (path := self.path(owner)) is not None:
                path = f"{path}.{name}"
            case ast.Name(name) if name not in self.variables:
                path = self.paths.get(name, name)
            case _:
                return None
        if path.removeprefix("nodegen.graph.") in _MODULES:
            return path
        return _RUNTIME.sub("nodegen.", path)


def _imported(statement: ast.stmt, package: Sequence[str]) -> dict[str, str]:
    """Returns the path of each name that a statement in `package` imports."""
    paths = {}
    if isinstance(statement, ast.Import):
        for alias in statement.names:
            top = alias.name.partition(".")[0]
            paths[alias.asname or top] = alias.name if alias.asname else top
    elif isinstance(statement, ast.ImportFrom):
        parts = [statement.module] if statement.module else []
        if statement.level:
            parts[:0] = ["", *package[: len(package) + 1 - statement.level]]
        for alias in statement.names:
            paths[alias.asname or alias.name] = ".".join([*parts, alias.name])
    return paths


def _parsed(text: str) -> list[ast.stmt]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text).body


def _bound_names(statement: ast.stmt) -> list[str]:
    """Returns the names of a module that one of its statements may bind."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    names = []
    for part in walk([statement]):
        match part:
            case ast.Name(name, ast.Store()) | ast.FunctionDef(name=name):
                names.append(name)
            case ast.alias(name, alias):
                names.append(alias or name)
    return names


def changed_names(statements: Sequence[ast.stmt]) -> set[str]:
    """Returns the names whose values some code may change, in place or from a function."""
    names: set[str] = set()
    for part in walk(statements):
        match part:
            case ast.Global(declared):
                names.update(declared)
            case ast.Subscript(ast.Name(name), _, ast.Store()):
                names.add(name)
            case ast.AugAssign(ast.Name(name)):
                names.add(name)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))):
                names.add(name)
    return names


class Scopes:
    """The scopes of a dialect's definitions and of its own modules."""

    def __init__(self, dialect: Dialect) -> None:
        self.fields = [field for node in dialect.nodes for field in node.fields]
        self._paths = {
            enum.python_name: f".{enum.python_name}" for enum in dialect.enums
        }
        self._paths |= {
            n: f"nodegen.{n}" for n in (*HELPERS, *QUALIFIED_HELPERS, "known")
        }
        for module in (ABI_MODULE, HELPERS_MODULE, "helpers"):
            self._paths[module] = "nodegen"
        self._paths["_enums"] = ""
        for statements in dialect.imports.values():
            self._paths |= _imported(_parsed(statements[0])[0], [])
        self._definitions: dict[str, tuple[ast.AST, Scope]] = {}
        for name, helper in dialect.helper_modules.items():
            self._add_module(name, _parsed(helper.text))
        self._methods = {
            node: _parsed("\n".join(map(textwrap.dedent, node.methods)))
            for node in dialect.bases + dialect.nodes
        }

    def _add_module(self, file: str, statements: list[ast.stmt]) -> None:
        *package, stem = f"{HELPERS_PACKAGE}/{file}".removesuffix(".py").split("/")
        module = ".".join(["", *package, stem]).removesuffix(".__init__")
        counts = Counter(name for part in statements for name in _bound_names(part))
        paths = {name: f"{module}.{name}" for name in counts}
        scope, changed = Scope(paths), changed_names(statements)
        for statement in statements:
            found: dict[str, ast.AST] = {}
            match statement:
                case ast.FunctionDef(name=name):
                    found[name] = statement
                case ast.Assign([ast.Name(name)], value):
                    found[name] = value
                case ast.AnnAssign(ast.Name(name), _, value) if value:
                    found[name] = value
            for name, path in _imported(statement, package).items():
                if counts[name] == 1:
                    paths[name] = path
            # What a name that is bound twice holds depends on how the module ran.
            for name, definition in found.items():
                if counts[name] == 1 and name not in changed:
                    self._definitions[paths[name]] = definition, scope

    def of_node(self, node: Node) -> Scope:
        """Returns the scope of a node's expressions."""
        return Scope(self._paths, {"self": "self"}, node, frozenset(["self"]))

    def definition(self, path: str) -> tuple[ast.AST | None, Scope]:
        """Returns the dialect's own function or constant at a path, and its scope."""
        return self._definitions.get(path, (None, Scope()))

    def method(self, node: Node, name: str) -> tuple[ast.AST | None, Scope]:
        """Returns what the node or its nearest base has under `methods`, and its scope."""
        for owner in node.lineage():
            for statement in reversed(self._methods.get(owner, [])):
                if name in _bound_names(statement):
                    return statement, Scope(self._paths, node=node)
        return None, Scope()
