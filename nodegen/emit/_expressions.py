"""Spells checked expressions as Python.

Guards make an expression stop, not go wrong, at a part of a type that is not known.
"""

from __future__ import annotations

import ast
import keyword
from collections.abc import Container
from typing import Any, NamedTuple

from ..defs._internal import (
    ALL_RUNTIME_NAMES,
    ELEM_KINDS,
    HELPERS,
    AsOperand,
    Assignment,
    Body,
    Builtin,
    Callee,
    Construct,
    Enum,
    EnumCase,
    EnumClass,
    Global,
    HelpersModule,
    KindCase,
    Member,
    MemberOrImplied,
    OpenType,
    OwnDim,
    OwnField,
    OwnMode,
    OwnNode,
    QualifiedHelper,
    Resolved,
    Variable,
    walk,
    with_children,
)

_PARAMETERS = ("node", "grads", "attempt")
_TAKEN = ALL_RUNTIME_NAMES.union(_PARAMETERS)
# Classes and private modules start with these.
_NOT_A_FIRST_LETTER = "_ABCDEFGHIJKLMNOPQRSTUVWXYZ"
# Python's own would have to decide which of two named dims is the larger.
_SYMBOLIC_BUILTINS = {"min": "minimum", "max": "maximum"}

# They are private, since a user's import may be called `helpers` or `abi`.
HELPERS_MODULE = "_helpers"
ABI_MODULE = "_abi"
_FACETS = ("rank", "dims", "elem_kind", "scale", "offset")


def class_path(callee: Callee) -> str:
    if callee.qualifier is None:
        return callee.node.python_name
    return f"{callee.qualifier}.{callee.node.python_name}"


def atom(code: str) -> ast.expr:
    """A tree that unparses as `code`, and that no later step looks into."""
    return ast.Name(code, ast.Load())


def call_of(function: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(atom(function), list(arguments), [])


def _enum_path(reference: EnumCase) -> str:
    if reference.enum.is_mode:
        return f"{class_path(reference.callee)}.Mode"
    return f"{reference.callee.qualifier or '_enums'}.{reference.enum.python_name}"


def _symbolic_form(function: ast.expr) -> ast.expr | None:
    """Returns the runtime's stand-in for a builtin, or None if the builtin serves."""
    if isinstance(function, Builtin) and function.name in _SYMBOLIC_BUILTINS:
        return atom(f"{ABI_MODULE}.{_SYMBOLIC_BUILTINS[function.name]}")
    return None


def _is_enum_member(part: ast.expr) -> bool:
    match part:
        case OwnField(field=field) | Variable(field=field):
            fields = [field]
        case ast.Attribute(OwnNode(node), name):
            fields = [m for m in node.members if m.python_name == name]
        case _:
            return False
    types = [field.type for field in fields if isinstance(field, Member)]
    return any(isinstance(type, Enum) or type == "elem_kind" for type in types)


def _may_meet_text(part: ast.AST) -> bool:
    """Whether it is a comparison or a look-up in which an enum case may meet its name."""
    if isinstance(part, ast.Subscript):
        is_test = isinstance(part.value, ast.Dict)
    else:
        is_test = isinstance(part, ast.Compare) and not any(
            isinstance(op, ast.Is | ast.IsNot) for op in part.ops
        )
    return is_test and not any(
        isinstance(inner, EnumClass | OwnMode) for inner in walk([part])
    )


class Guarded(NamedTuple):
    """A guarded expression. If `may_stop`, it raises NotKnown where a type lacks a part."""

    tree: ast.expr
    may_stop: bool


def accept_names(part: ast.AST) -> None:
    """Adapts, in place, a look-up in which a name may stand for a case or a kind."""
    match part:
        # A case hashes as its name on the wire, so a set would miss its name in Python.
        case ast.Compare(_, [*_, ast.In() | ast.NotIn()], [*_, ast.Set(items)]):
            part.comparators[-1] = ast.Tuple(items)
        case ast.Subscript(ast.Dict() as table, key) if _has_kind_name(table):
            part.slice = _by_name(key)
        case ast.Call(ast.Attribute(ast.Dict() as table, "get"), [key, *_]):
            if _has_kind_name(table):
                part.args[0] = _by_name(key)


def _has_kind_name(table: ast.Dict) -> bool:
    return any(
        isinstance(k, ast.Constant) and k.value in ELEM_KINDS for k in table.keys
    )


def _by_name(key: ast.expr) -> ast.expr:
    """Lets mypy accept an element kind where the keys are text."""
    return ast.Call(ast.Name(f"{ABI_MODULE}.by_name"), [key], [])


def guarded(tree: ast.expr) -> Guarded:
    """Returns the form in which a spelt expression runs.

    It guards each read of a part of a type, or of content, unless None is welcome.
    """
    may_stop = False

    def visit(part: ast.AST, parent: ast.AST) -> Any:
        nonlocal may_stop
        if isinstance(part, ast.Name | ast.Constant):
            return part
        # A keyword's value belongs to the call.
        holder = parent if isinstance(part, ast.keyword) else part
        twin = with_children(part, lambda child: visit(child, holder))
        accept_names(twin)
        _bare_generator(twin)
        if guard := _guard_for(part, parent):
            may_stop = True
            return call_of(guard, twin)
        return twin

    return Guarded(visit(tree, ast.Pass()), may_stop)


def _takes_none(parent: ast.AST) -> bool:
    match parent:
        case ast.Compare(comparators=sides):
            return any(isinstance(s, ast.Constant) and s.value is None for s in sides)
        case ast.Call(func=ast.Name(id=name)):
            return name in HELPERS
        case ast.Call(func=ast.Attribute(value=ast.Name(id=module))):
            return module == HELPERS_MODULE
    return False


def _needs_guard(read: ast.Attribute, parent: ast.AST) -> bool:
    # A node's own member may have the name of a facet.
    is_own = isinstance(read.value, ast.Name) and read.value.id == "self"
    if is_own or _takes_none(parent):
        return False
    is_compared_type = read.attr == "type" and isinstance(parent, ast.Compare)
    return is_compared_type or read.attr in _FACETS


def _guard_for(part: ast.AST, parent: ast.AST) -> str | None:
    match part:
        case ast.Attribute() if _needs_guard(part, parent):
            return "known"
        case ast.Call(func=ast.Attribute(ast.Name(id=module), attr="shape_value")):
            if module == HELPERS_MODULE and not _takes_none(parent):
                return f"{ABI_MODULE}.known_values"
    return None


def _bare_generator(part: ast.AST) -> None:
    """Keeps `ast.unparse` from doubling the brackets around a call's only generator."""
    match part:
        case ast.Call(args=[ast.GeneratorExp() as generator], keywords=[]):
            part.args = [atom(ast.unparse(generator)[1:-1])]


def _source(tree: ast.expr) -> str:
    return ast.unparse(guarded(tree).tree)


def kind_path(name: str) -> str:
    """Spells the element kind of this name."""
    return f"ElemKind.{name.upper()}"


class Speller:
    """Spells the expressions of one generated function, and names its variables.

    `owner` is what that function calls the node. No variable hides one of `globals`.
    If it `migrates`, a new node's members may come from another version of the dialect.
    """

    def __init__(
        self, owner: str, globals: Container[str] = (), migrates: bool = False
    ) -> None:
        self._migrates = migrates
        self._owner = owner
        self._globals = globals
        self._locals: set[str] = set()
        self.names: dict[Variable, str] = {}

    def new_local(self, wanted: str) -> str:
        """A new name, like `wanted`, that hides nothing which generated code needs."""
        stem = wanted.strip("_").lower() or "v"
        name, number = wanted, 1
        while not self._is_free(name):
            number += 1
            name = f"{stem}_{number}"
        self._locals.add(name)
        return name

    def _is_free(self, name: str) -> bool:
        if name[0] in _NOT_A_FIRST_LETTER or keyword.iskeyword(name):
            return False
        return not (name in self._locals or name in _TAKEN or name in self._globals)

    def declare(self, variable: Variable) -> str:
        """Gives a variable its name in generated code."""
        self.names[variable] = self.new_local(variable.name)
        return self.names[variable]

    def source(self, tree: ast.expr) -> str:
        """The finished code for an expression."""
        return _source(self.python(tree))

    def statements(self, body: Body) -> list[str]:
        """The lines that come before the result of `body`."""
        return [self._assignment(assignment) for assignment in body.assignments]

    def _assignment(self, assignment: Assignment) -> str:
        value = self.python(assignment.value)
        if isinstance(assignment.value, Construct):
            # Variables hold values, which have a type and dims.
            getter = "results_of" if assignment.is_unpacked else "value_of"
            value = call_of(getter, value)
        # A name that stands twice, as `_` may, is one variable.
        names = {target.name: self.declare(target) for target in assignment.targets}
        targets = ", ".join(names[target.name] for target in assignment.targets)
        if assignment.is_unpacked and len(assignment.targets) == 1:
            targets += ","
        return f"{targets} = {_source(value)}"

    def python(self, tree: ast.expr) -> ast.expr:
        """A new tree of Python's own nodes, still without guards."""
        spelt = self._copy(tree)
        assert isinstance(spelt, ast.expr)
        return spelt

    def _copy(self, part: ast.AST, meets_text: bool = False) -> ast.AST:
        if meets_text and isinstance(part, ast.expr) and _is_enum_member(part):
            # A case equals its name, which mypy would report as a test that cannot hold.
            return atom(f"{ABI_MODULE}.by_name({ast.unparse(self.python(part))})")
        if isinstance(part, Resolved):
            return self._resolved(part)
        meets_text = _may_meet_text(part) or (
            meets_text and isinstance(part, ast.Tuple)
        )
        twin: ast.AST = with_children(part, lambda child: self._copy(child, meets_text))
        if isinstance(part, ast.Call) and isinstance(twin, ast.Call):
            twin.func = _symbolic_form(part.func) or twin.func
        return twin

    def _resolved(self, part: Resolved) -> ast.expr:
        if isinstance(part, AsOperand):
            return call_of("literal", self.python(part.value))
        if isinstance(part, QualifiedHelper):
            return ast.Attribute(atom(HELPERS_MODULE), part.name)
        if not isinstance(part, Construct):
            return atom(self._reference(part))
        operands = list(map(self.python, part.operands))
        keywords = [ast.keyword(k, self._keyword(part, k)) for k in part.keywords]
        return ast.Call(atom(class_path(part.callee)), operands, keywords)

    def _keyword(self, part: Construct, name: str) -> ast.expr:
        given = part.keywords[name]
        types = (m.type for m in part.callee.node.members if m.python_name == name)
        is_plain = all(isinstance(t, str) and t != "function" for t in types)
        if not self._migrates or is_plain or isinstance(given, EnumCase):
            return self.python(given)
        arguments = (
            atom(class_path(part.callee)),
            ast.Constant(name),
            self.python(given),
        )
        return call_of(f"{ABI_MODULE}.migrated_member", *arguments)

    def _reference(self, part: Resolved) -> str:
        match part:
            case Variable():
                return self.names[part]
            case Global():
                return part.name
            case HelpersModule():
                return HELPERS_MODULE
            case OwnNode():
                return self._owner
            case OwnMode():
                return f"{self._owner}.Mode"
            case OwnDim():
                return f"{self._owner}._dim({part.name!r})"
            case MemberOrImplied():
                return f"{self._owner}._effective_{part.field.python_name}()"
            case OwnField():
                return f"{self._owner}.{part.field.python_name}"
            case EnumClass():
                return f"_enums.{part.enum.python_name}"
            case EnumCase():
                return f"{_enum_path(part)}.{part.case.python_name}"
            case KindCase():
                return kind_path(part.name)
            case OpenType() if part.result.variadic:
                return f"[unknown()] * {part.count}"
            case OpenType():
                return "unknown()"
        raise TypeError(f"{type(part).__name__} has no spelling")
