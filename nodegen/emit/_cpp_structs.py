"""Spells a node as a C++ struct: its members, and the steps of its `verify`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._collections import unique_name
from .._spec import MEMBER_ROWS, ElemKind
from ..defs._internal import (
    Dialect,
    Enum,
    Expression,
    Input,
    Member,
    Named,
    Node,
    Result,
    UserType,
    Value,
)
from ._classes import code
from ._cpp_expressions import Translator, deferred, number
from ._cpp_scopes import Untranslatable, is_readable
from ._layout import cpp_string

# By the class of one item in Python.
_ITEM_TYPES = {
    "bool": "bool",
    "int": "std::int64_t",
    "float": "double",
    "complex": "Scalar",
    "str": "std::string",
    "bytes": "std::string",
    "ElemKind": "ElemKind",
    "Type": "Tensor",
    "Array": "Tensor",
    "Function": "Body",
}


class Names:
    """Gives the things in one C++ scope distinct names, as near to their own as may be."""

    def __init__(self, reserved: re.Pattern[str], taken: Iterable[str] = ()) -> None:
        self._reserved = reserved
        self._taken = set(taken)
        self._counters: dict[str, int] = {}

    def new(self, wanted: str) -> str:
        name = re.sub(r"\W", "_", wanted)
        name = re.sub(r"[^ -~]", lambda letter: f"u{ord(letter[0]):04x}", name)
        # Names with these underscores are the compiler's.
        name = re.sub(r"_+", "_", name)
        if not name[:1].isalpha():
            name = f"n{name}"
        if self._reserved.fullmatch(name):
            name += "_"
        name = unique_name(name, self._taken, self._counters)
        self._taken.add(name)
        return name


class Enumeration(NamedTuple):
    """An enum's name in C++, and that of each of its cases."""

    name: str
    cases: list[tuple[str, Named]]


class Spelling:
    """The C++ names of a dialect's namespace, nodes and enums."""

    def __init__(self, dialect: Dialect, reserved: str, namespace: str) -> None:
        self.dialect = dialect
        self.reserved = re.compile(reserved)
        self.namespace = namespace
        names = Names(self.reserved)
        self.structs = {node: names.new(node.name) for node in dialect.nodes}
        self.kinds = {kind: Names(self.reserved).new(kind.value) for kind in ElemKind}
        self.cases = {("ElemKind", k.name): self.kind(k.value) for k in ElemKind}
        self.enums: dict[str, Enumeration] = {}
        for enum in (*dialect.enums, *dialect.modes):
            inner = Names(self.reserved)
            name = names.new(enum.python_name if enum.is_mode else enum.name)
            cases = [(inner.new(case.name), case) for case in enum.cases]
            self.enums[enum.python_name] = Enumeration(name, cases)
            for spelt, case in cases:
                path = f"{self.enum(enum)}::{spelt}"
                self.cases[enum.python_name, case.python_name] = path
        self.translator = Translator(dialect, self.cases)

    def kind(self, name: str) -> str:
        return f"ElemKind::{self.kinds[ElemKind(name)]}"

    def enum(self, enum: Enum) -> str:
        # In full, since a member may have its name.
        return f"::{self.namespace}::{self.enums[enum.python_name].name}"


class StructMember(NamedTuple):
    """A member in C++. `wire` is the type that readers and writers are told."""

    field: Member
    name: str
    type: str
    default: str
    wire: str


class Left(NamedTuple):
    """A member function that the user defines, as `what` has no translation."""

    owner: str
    name: str
    type: str
    what: str
    reason: str

    @property
    def doc(self) -> str:
        return f"Yours to define, since {self.reason}. It stands for:\n{self.what}"


def _item_type(member: Member, spelling: Spelling) -> str:
    if isinstance(member.type, Enum):
        return spelling.enum(member.type)
    if isinstance(member.type, UserType):
        return "std::string"
    if member.type in ("float", "floats"):
        return "float"
    return _ITEM_TYPES[MEMBER_ROWS[member.type].item]


def _is_list(member: Member) -> bool:
    return isinstance(member.type, str) and MEMBER_ROWS[member.type].is_list


def _item(value: Any, type: str) -> str:
    if isinstance(value, str | bytes):
        text = cpp_string(value)
        data = (
            value.encode(errors="surrogateescape") if isinstance(value, str) else value
        )
        return f"std::string({text}, {len(data)})" if b"\0" in data else text
    if type == "Scalar":
        is_real = isinstance(value, float)
        return f"{'double' if is_real else 'std::int64_t'}({number(value)})"
    return f"float({number(value)})" if type == "float" else number(value)


def _default(member: Member, item: str, spelling: Spelling) -> str:
    value = member.default
    if value is None:
        return "{}"
    if isinstance(member.type, Enum):
        return spelling.cases[member.type.python_name, value.python_name]
    if member.type == "elem_kind":
        return spelling.kind(value)
    if not _is_list(member):
        return _item(value, item)
    items = [_item(one, item) for one in value]
    if item == "std::string":
        # Two bare literals would be taken for the ends of one string.
        items = [f"std::string({text})" for text in items]
    return f"std::vector<{item}>{{{', '.join(items)}}}"


def _member(member: Member, name: str, spelling: Spelling) -> StructMember:
    type = item = _item_type(member, spelling)
    if _is_list(member):
        type = f"std::vector<{item}>"
    if member.may_be_none:
        type = f"std::optional<{type}>"
    if isinstance(member.type, str):
        wire = member.type
    elif isinstance(member.type, UserType):
        wire = "bytes"
    else:
        wire = "int" if member.by_number else "str"
    return StructMember(member, name, type, _default(member, item, spelling), wire)


def _parameter_type(field: Value, is_const: bool) -> str:
    const = "const " if is_const or isinstance(field, Input) else ""
    if not field.variadic:
        return f"{const}Tensor{'*' if field.may_be_none else '&'}"
    if not field.optional:
        return f"{const}std::vector<Tensor>&"
    item = "const Tensor*" if isinstance(field, Input) else "Tensor*"
    return f"{const}std::vector<{item}>&"


def type_expression(result: Result) -> Expression | None:
    """Returns the expression that gives a result's type, unless it says nothing."""
    expression = result.infer or result.rule
    return None if expression is None or expression.text == "unknown()" else expression


class Struct:
    """A node in C++. Templates are given these.

    `steps` are the statements of `verify`, and `left` the functions that they leave to
    the user. `translated` has the expressions that they do not.
    """

    def __init__(self, node: Node, spelling: Spelling) -> None:
        self.node = node
        self.name = spelling.structs[node]
        self.has_kernel = bool(node.kernels.get("cpp"))
        self.mode = ""
        if node.mode is not None and self.name != "Mode":
            self.mode = spelling.enum(node.mode)
        self._spelling = spelling
        self._names = names = Names(spelling.reserved, ["Mode"])
        self.members = [
            _member(member, names.new(member.python_name), spelling)
            for member in node.members
        ]
        self.values = [
            (field, names.new(field.python_name))
            for field in (*node.inputs, *node.results)
        ]
        self.left: list[Left] = []
        self.translated: list[Expression] = []
        self.steps = [*self._fields(), *self._shapes(), *self._types()]
        if any(field.type_var for field, _ in self.values):
            self.steps.append("self.unify();")
        self.steps += self._conditions()

    def parameters(self, is_const: bool = False) -> str:
        """Spells the inputs and then the results, as `verify` and `compute` take them."""
        return ", ".join(
            f"{_parameter_type(field, is_const)} {name}" for field, name in self.values
        )

    @property
    def reads_data(self) -> bool:
        """Whether `verify` may look at an operand's elements, and not only at its type."""
        reachable = [*self.steps, *self._spelling.translator.functions]
        return bool(self.left) or any("py::shape_value(" in text for text in reachable)

    def _leave(self, wanted: str, type: str, what: str, reason: str) -> str:
        """Declares a function for the user, and spells its call."""
        # A function with the struct's name would be a constructor.
        name = self._names.new(wanted if wanted != self.name else f"{wanted}_")
        self.left.append(Left(self.name, name, type, what, reason))
        arguments = ", ".join(name for _, name in self.values)
        return f"py::value_of(this->{name}({arguments}))"

    def _code(self, expression: Expression, name: str, type: str) -> str:
        """Translates an expression, or else calls the user's function `name`."""
        translate = self._spelling.translator.expression
        try:
            found = translate(code(expression), self.node, name == "condition")
        except Untranslatable as error:
            return self._leave(name, type, expression.text, str(error))
        self.translated.append(expression)
        return found

    def _fields(self) -> Iterator[str]:
        for field, name in self.values:
            label = cpp_string(field.type_var) if field.type_var else "nullptr"
            arguments = [cpp_string(field.name), cpp_string(field.python_name)]
            arguments += [name, label]
            if isinstance(field, Input):
                kinds = ", ".join(map(self._spelling.kind, field.elem_kinds))
                yield f"self.input({', '.join(arguments)}, {{{kinds}}});"
            else:
                yield f"self.result({', '.join(arguments)});"
        for member in self.members:
            if is_readable(member.field):
                yield from self._member_steps(member)

    def _member_steps(self, member: StructMember) -> Iterator[str]:
        field = member.field
        key = cpp_string(field.python_name)
        yield f"self.set({key}, py::value_of(this->{member.name}));"
        if field.type in ("uint", "uints"):
            yield f"self.require_unsigned({cpp_string(field.name)});"
        if field.implied is None:
            return
        value = self._code(field.implied, f"implied_{field.python_name}", member.type)
        if isinstance(field.type, Enum) or field.type == "elem_kind":
            value = f"py::implied_case<{_item_type(field, self._spelling)}>({value})"
        elif _is_list(field):
            value = f"py::implied_list({value})"
        yield f"self.imply({deferred(value)});"

    def _shapes(self) -> Iterator[str]:
        shaped = [(f, f.shape) for f in self.node.inputs if f.shape is not None]
        for field, shape in shaped:
            many = next((i for i, item in enumerate(shape) if item.is_many), -1)
            sizes = [item.size for item in shape]
            names = [cpp_string(s) if isinstance(s, str) else "nullptr" for s in sizes]
            texts = map(cpp_string, (field.name, field.python_name, field.shape_text))
            yield f"self.shape({', '.join(texts)}, {many}, {{{', '.join(names)}}});"
        for field, shape in shaped:
            for place, item in enumerate(shape):
                if isinstance(item.size, Expression):
                    type = (
                        "std::vector<std::int64_t>" if item.is_many else "std::int64_t"
                    )
                    name = f"dim_{place}_of_{field.python_name}"
                    text, value = item.size.text, self._code(item.size, name, type)
                elif isinstance(item.size, int):
                    text = value = str(item.size)
                else:
                    continue
                where = f"{cpp_string(field.name)}, {place}, {cpp_string(text)}"
                yield f"self.size({where}, {deferred(value)});"

    def _other_source(self, result: Result) -> str | None:
        """Says why the user must give the type of a result that has no expression."""
        if self.has_kernel:
            return "a kernel's result needs a type"
        dialect = self._spelling.dialect
        if result.needs_type:
            return None
        if self.node.name in dialect.rewrites.expansions:
            return "Python takes the type from `expand`"
        return "Python takes the type from the provider" if dialect.provider else None

    def _types(self) -> Iterator[str]:
        for field, variable in self.values:
            if not isinstance(field, Result):
                continue
            name = f"type_of_{field.python_name}".rstrip("_")
            type = "std::vector<Tensor>" if field.variadic else "Tensor"
            if expression := type_expression(field):
                value = self._code(expression, name, type)
            elif reason := self._other_source(field):
                value = self._leave(name, type, f"the type of {field.name}", reason)
            else:
                continue
            names = f"{cpp_string(field.name)}, {cpp_string(field.python_name)}"
            yield f"self.derive({names}, {variable}, {deferred(value)});"

    def _conditions(self) -> Iterator[str]:
        for owner in reversed(list(self.node.lineage())):
            for condition in owner.verify:
                value = self._code(condition, "condition", "bool")
                yield f"self.require({cpp_string(condition.text)}, {deferred(value)});"
        module = self._spelling.dialect.verification
        if module and "backend_specific" in self.node.flags:
            what = f"{module}.verify(self)"
            value = self._leave(
                "verification", "bool", what, "it checks Python's nodes"
            )
            yield f"self.require({cpp_string(what)}, {deferred(value)});"
