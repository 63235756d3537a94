"""Translates Python into C++: a node's expressions, and the dialect's functions that they call.

Every value is a `py::Value` of nodes_python.h, which behaves as Python's does. So nothing
here needs to know a type, and whatever is translated also compiles. But C++ must never
refuse what Python accepts, so a form that it has only for some values is not translated
where another could reach it.
"""

from __future__ import annotations

import ast
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from textwrap import indent

from .._spec import ElemKind
from ..defs._internal import Dialect, Field, Member, Node, Value, walk
from ._cpp_scopes import (
    BUILT_IN,
    FACETS,
    METHODS,
    Scope,
    Scopes,
    Untranslatable,
    changed_names,
    is_readable,
)
from ._layout import cpp_string

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "power",
    ast.LShift: "shift_left",
    ast.RShift: "shift_right",
    ast.BitAnd: "bit_and",
    ast.BitOr: "bit_or",
    ast.BitXor: "bit_xor",
    ast.USub: "negative",
    ast.Invert: "invert",
    ast.Eq: "eq",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
_FOLDED: dict[type[ast.AST], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}
_NEGATIONS = {ast.NotEq: ast.Eq(), ast.NotIn: ast.In(), ast.IsNot: ast.Is()}
_CONSTANTS = {"math.inf": math.inf, "math.nan": math.nan, "math.pi": math.pi}
_TAGS = {
    "bool": ["Bool"],
    "int": ["Bool", "Int"],
    "float": ["Float"],
    "str": ["Str"],
    "tuple": ["Tuple"],
    "list": ["List"],
    "nodegen.NodeValue": ["Operand"],
}
# Python's also parse or format text.
_NUMERIC = ("to_int", "real", "mod")
# No text that these take comes out of them.
_TEXT_SINKS = ("count", "index", "starts_with", "tensor")
_MISSING = "py::missing"
_Comprehension = ast.ListComp | ast.GeneratorExp
# A function, its node, and which of its arguments are nodes.
_Use = tuple[ast.AST, Node | None, tuple[bool, ...]]
_Speller = Callable[[ast.expr, Scope], str]


def number(value: int | float) -> str:
    """Spells a bool, an int or a float. Raises Untranslatable beyond 64 bits."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        text = repr(value).replace("inf", "py::infinity")
        return text.replace("nan", "py::not_a_number")
    if not -(2**63) <= value < 2**63:
        raise Untranslatable(f"{value} does not fit in 64 bits")
    return "INT64_MIN" if value == -(2**63) else str(value)


def deferred(code: str) -> str:
    """Spells a lambda that evaluates `code`."""
    return f"[&]() -> py::Value {{ return {code}; }}"


def _skippable(code: str) -> str:
    """Gives an operand of `?:`, `&&` or `||` a scope of its own, if it has a braced list.

    After an exception, g++ 12 would destroy the list's items outside their scope.
    """
    return f"[&] {{ return {code}; }}()" if "{" in code else code


def _block(head: str, lines: Sequence[str]) -> str:
    return f"{head} {{\n" + "".join(indent(line, "  ") + "\n" for line in lines) + "}"


def _call(function: str, *arguments: str) -> str:
    return f"py::{function}({', '.join(arguments)})"


def _unknown(part: ast.AST) -> Untranslatable:
    text = ast.unparse(part).partition("\n")[0]
    return Untranslatable(f"`{text:.60}` has no translation")


def _stored_names(parts: Sequence[ast.AST]) -> list[str]:
    names = [part for part in walk(parts) if isinstance(part, ast.Name)]
    return list(dict.fromkeys(n.id for n in names if isinstance(n.ctx, ast.Store)))


def _mapped(items: ast.expr, function: ast.expr | None = None) -> ast.GeneratorExp:
    """Returns a generator of the items, or of what `function` makes of them."""
    item = ast.Name("each item", ast.Store())
    result = ast.Call(function, [item], []) if function else item
    return ast.GeneratorExp(result, [ast.comprehension(item, items, [], 0)])


def _walked_names(items: ast.expr) -> set[str]:
    """Returns the variables that a loop over `items` reads as it goes."""
    match items:
        case ast.Name(name):
            return {name}
        case ast.Call(ast.Name("enumerate" | "reversed" | "zip"), parts):
            return {name for part in parts for name in _walked_names(part)}
    return set()


class Translator:
    """Translates the Python of one dialect. Its methods raise Untranslatable.

    `cases` spells each enum case, by the Python names of the enum and the case.
    """

    def __init__(self, dialect: Dialect, cases: Mapping[tuple[str, str], str]) -> None:
        self.functions: list[str] = []
        self._scopes = Scopes(dialect)
        self._cases = cases
        self._done: dict[_Use, tuple[str, set[str]] | Untranslatable] = {}
        # "text" if there may be some in the code being spelt, and its _NUMERIC functions.
        self._met: set[str] = set()
        self._following: set[ast.AST] = set()
        self._numbers = itertools.count(1)

    def expression(self, source: str, node: Node, is_condition: bool) -> str:
        """Translates an expression as it stands in a method of the node."""
        spell = self._test if is_condition else self._value
        self._numbers = itertools.count(1)
        tree = ast.parse(source, mode="eval").body
        try:
            return self._sealed(spell, tree, self._scopes.of_node(node))
        except RecursionError:
            raise Untranslatable("it nests too deeply") from None

    def _sealed(self, spell: _Speller, part: ast.expr, scope: Scope) -> str:
        """Spells a part from which no text can reach the code around it."""
        outer, self._met = self._met, set()
        code = spell(part, scope)
        if "text" in self._met and len(self._met) > 1:
            raise Untranslatable("`int`, `float` and `%` have no translation for text")
        self._met = outer | (self._met - {"text"})
        return code

    def _whole(self, part: ast.expr, scope: Scope) -> int | None:
        """Computes a constant int, since `2**63 - 1` fits where `2**63` does not."""
        part, scope = self._written(part, scope)
        match part:
            case ast.Constant(int(value)):
                return value
            case ast.UnaryOp(ast.USub(), operand):
                found = self._whole(operand, scope)
                return found and -found
            case ast.BinOp(left, op, right) if type(op) in _FOLDED:
                a, b = self._whole(left, scope), self._whole(right, scope)
                is_power = isinstance(op, ast.Pow | ast.LShift)
                if a is None or b is None or (is_power and b < 0):
                    return None
                if abs(a) > 2**64 or (is_power and b > 64):
                    raise Untranslatable(f"`{ast.unparse(part):.60}` is too large")
                return _FOLDED[type(op)](a, b)
        return None

    def _value(self, part: ast.expr, scope: Scope) -> str:
        """Gives code that converts to a `py::Value`."""
        if (whole := self._whole(part, scope)) is not None:
            return number(whole)
        if path := scope.path(part):
            return self._global(path, part)
        match part:
            case ast.Constant(None):
                return "py::none"
            case ast.Constant(float(value)):
                return number(value)
            case ast.Constant(str(text)) if text.isprintable():
                self._met.add("text")
                return cpp_string(text)
            case ast.Name(name):
                return scope.variables[name]
            case ast.Attribute(owner, name) if self._has(owner, name, scope):
                return (
                    f"{self._object(owner, scope)}.attr({self._attribute(name, scope)})"
                )
            case ast.Tuple(items):
                return _call("tuple", self._items(items, scope))
            case ast.List(items):
                return _call("list", self._items(items, scope))
            case ast.ListComp() | ast.GeneratorExp():
                return self._comprehension(part, scope)
            case ast.Subscript(owner, ast.Slice(lower, upper, step)):
                ends = [end or ast.Constant(None) for end in (lower, upper, step)]
                return self._apply("slice", [owner, *ends], scope)
            case ast.Subscript(owner, key):
                if pairs := self._pairs(owner, scope):
                    found = self._sealed(self._value, key, scope)
                    return _call("look_up", pairs, found, _MISSING)
                return self._apply("at", [owner, key], scope)
            case ast.Compare() | ast.UnaryOp(ast.Not()):
                return self._test(part, scope)
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return self._apply(_OPERATORS[type(op)], [operand], scope)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return self._apply(_OPERATORS[type(op)], [left, right], scope)
            case ast.BoolOp(op, [first, *rest]):
                later = ast.BoolOp(op, rest) if len(rest) > 1 else rest[0]
                sides = self._value(first, scope), deferred(self._value(later, scope))
                return _call("both" if isinstance(op, ast.And) else "either", *sides)
            case ast.IfExp(test, body, other):
                yes, no = (_skippable(self._object(s, scope)) for s in (body, other))
                return f"({self._test(test, scope)} ? {yes} : {no})"
            case ast.Call():
                return self._call(part, scope)
        raise _unknown(part)

    def _object(self, part: ast.expr, scope: Scope) -> str:
        """Gives code that is a `py::Value`."""
        code = self._value(part, scope)
        is_value = isinstance(part, ast.Name | ast.Attribute) and not scope.path(part)
        return code if is_value else f"py::Value({code})"

    def _apply(self, function: str, parts: Sequence[ast.expr], scope: Scope) -> str:
        self._met.update({function}.intersection(_NUMERIC))
        return _call(function, *[self._value(part, scope) for part in parts])

    def _fields(self, name: str, scope: Scope) -> list[Field]:
        """Returns a node's fields of this name. A function may be given any node."""
        fields = scope.node.fields if scope.node else self._scopes.fields
        return [field for field in fields if field.python_name == name]

    def _is_operand(self, part: ast.expr, scope: Scope) -> bool:
        if not isinstance(part, ast.Attribute) or not scope.is_node(part.value):
            return False
        return any(isinstance(f, Value) for f in self._fields(part.attr, scope))

    def _has(self, owner: ast.expr, name: str, scope: Scope) -> bool:
        """Whether C++ has this attribute, as far as the spelling of its owner tells."""
        if scope.is_node(owner):
            fields = self._fields(name, scope)
            return bool(fields) and all(map(is_readable, fields))
        if name in ("name", "value"):
            return not self._is_operand(owner, scope)
        return name in FACETS

    def _attribute(self, name: str, scope: Scope) -> str:
        """Spells an attribute's name, and notes whether it may hold text."""
        types = [f.type for f in self._fields(name, scope) if isinstance(f, Member)]
        if name in ("name", "value") or "str" in types or "strs" in types:
            self._met.add("text")
        return cpp_string(name)

    def _global(self, path: str, part: ast.expr) -> str:
        owner, _, name = path.rpartition(".")
        if path in _CONSTANTS:
            return number(_CONSTANTS[path])
        if owner == "nodegen.ElemKind" and name in ElemKind.__members__:
            return self._cases["ElemKind", name]
        if (owner[1:], name) in self._cases:
            return self._cases[owner[1:], name]
        definition, scope = self._scopes.definition(path)
        if not isinstance(definition, ast.expr):
            raise _unknown(part)
        with self._entering(definition, path):
            return self._value(definition, scope)

    @contextmanager
    def _entering(self, definition: ast.AST, name: str) -> Iterator[None]:
        # Python stops a recursion that goes too deep, where C++ would crash.
        if definition in self._following:
            raise Untranslatable(f"`{name.rpartition('.')[2]}` is recursive")
        self._following.add(definition)
        try:
            yield
        finally:
            self._following.remove(definition)

    def _written(self, part: ast.expr, scope: Scope) -> tuple[ast.expr, Scope]:
        """Returns what a module's constant was set to, or else `part` itself."""
        definition, home = self._scopes.definition(scope.path(part) or "")
        return (definition, home) if isinstance(definition, ast.expr) else (part, scope)

    def _items(self, parts: Sequence[ast.expr], scope: Scope) -> str:
        if not any(isinstance(part, ast.Starred) for part in parts):
            return "{" + ", ".join(self._value(part, scope) for part in parts) + "}"
        runs = [p.value if isinstance(p, ast.Starred) else ast.List([p]) for p in parts]
        return _call("joined", self._items(runs, scope))

    def _pairs(self, part: ast.expr, scope: Scope) -> str | None:
        """Spells the entries of a dict that is written out."""
        table, scope = self._written(part, scope)
        if not isinstance(table, ast.Dict) or None in table.keys:
            return None
        pairs = []
        for key, value in zip(filter(None, table.keys), table.values, strict=True):
            pair = self._sealed(self._value, key, scope), self._value(value, scope)
            pairs.append(_call("tuple", f"{{{', '.join(pair)}}}"))
        return _call("list", f"{{{', '.join(pairs)}}}")

    def _unordered(self, part: ast.expr, scope: Scope) -> str:
        """Spells a value that may be a set, as its order does not matter here."""
        written, home = self._written(part, scope)
        match written:
            case ast.Set(items):
                return self._apply("distinct", [ast.List(items)], home)
            case ast.SetComp(item, loops):
                return self._apply("distinct", [ast.ListComp(item, loops)], home)
            case ast.Call(maker, [items], []):
                if home.path(maker) in ("set", "frozenset"):
                    return _call("distinct", self._unordered(items, home))
        return self._value(part, scope)

    # Conditions

    def _test(self, part: ast.expr, scope: Scope) -> str:
        """Gives code that is a `bool`."""
        match part:
            case ast.UnaryOp(ast.Not(), operand):
                return f"!{self._test(operand, scope)}"
            case ast.BoolOp(op, values):
                tests = [self._test(value, scope) for value in values]
                joint = " && " if isinstance(op, ast.And) else " || "
                return f"({joint.join(map(_skippable, tests))})"
            case ast.Compare(left, ops, rights):
                links = zip([left, *rights], ops, rights, strict=False)
                tests = [self._comparison(*link, scope) for link in links]
                if len(tests) == 1:
                    return tests[0]
                return f"({' && '.join(map(_skippable, tests))})"
        return _call("truth", self._sealed(self._value, part, scope))

    def _comparison(
        self, left: ast.expr, op: ast.cmpop, right: ast.expr, scope: Scope
    ) -> str:
        if type(op) in _NEGATIONS:
            return "!" + self._comparison(left, _NEGATIONS[type(op)], right, scope)
        item = self._sealed(self._value, left, scope)
        # A Tensor does not say which value of a graph it is.
        has_operand = self._is_operand(left, scope) or self._is_operand(right, scope)
        if has_operand and "None" not in map(ast.unparse, (left, right)):
            raise _unknown(ast.Compare(left, [op], [right]))
        if isinstance(op, ast.In):
            if isinstance(right, ast.Call) and scope.path(right.func) == "range":
                ends = self._arguments(BUILT_IN["range"], scope, right, scope)
                return _call("in_range", item, *ends)
            return _call("in", item, self._sealed(self._unordered, right, scope))
        if not isinstance(op, ast.Is):
            other = self._sealed(self._value, right, scope)
            return _call(_OPERATORS[type(op)], item, other)
        code = self._value(right, scope)
        if code not in ("py::none", "true", "false", *self._cases.values()):
            raise _unknown(ast.Compare(left, [op], [right]))
        return _call("is", item, code)

    # Loops

    def _variable(self, name: str) -> str:
        """Returns a name that no keyword, macro or other variable has."""
        stem = name.strip("_").lower()
        is_plain = stem.isascii() and stem.isidentifier() and "__" not in stem
        return f"{stem if is_plain else 'v'}_{next(self._numbers)}"

    def _assignment(self, target: ast.expr, code: str, scope: Scope) -> list[str]:
        match target:
            case ast.Name(name):
                return [f"{scope.variables[name]} = {code};"]
            case ast.Subscript(owner, key) if not isinstance(key, ast.Slice):
                place = self._value(owner, scope), self._value(key, scope)
                return [_call("set_at", *place, code) + ";"]
            case ast.Tuple(targets) | ast.List(targets):
                stars = [i for i, t in enumerate(targets) if isinstance(t, ast.Starred)]
                counts = str(len(targets)), str(stars[0] if stars else -1)
                parts = self._variable("parts")
                lines = [f"py::Items {parts} = {_call('unpacked', code, *counts)};"]
                for i, part in enumerate(targets):
                    inner = part.value if isinstance(part, ast.Starred) else part
                    lines += self._assignment(inner, f"{parts}[{i}]", scope)
                return lines
        raise _unknown(target)

    def _loop(self, target: ast.expr, items: str, body: list[str], scope: Scope) -> str:
        item = self._variable("item")
        lines = [*self._assignment(target, item, scope), *body]
        return _block(f"for (py::Arg {item} : py::items({items}))", lines)

    def _comprehension(self, part: _Comprehension, scope: Scope, use: str = "") -> str:
        """Spells a comprehension, or `all` or `any` of one, which stop as soon as they know."""
        names = _stored_names([loop.target for loop in part.generators])
        inner = scope.with_variables({name: self._variable(name) for name in names})
        lines = [f"py::Value {inner.variables[name]};" for name in names]
        if use:
            found, negation = ("true", "!") if use == "all" else ("false", "")
            body = f"if ({negation}{self._test(part.elt, inner)}) return !{found};"
        else:
            found = self._variable("found")
            lines.append(f"py::Value {found} = py::list({{}});")
            body = _call("append", found, self._value(part.elt, inner)) + ";"
        for loop in reversed(part.generators):
            for test in reversed(loop.ifs):
                body = _block(f"if ({self._test(test, inner)})", [body])
            is_first = loop is part.generators[0]
            items = self._value(loop.iter, scope if is_first else inner)
            body = self._loop(loop.target, items, [body], inner)
        return _block("[&]() -> py::Value", [*lines, body, f"return {found};"]) + "()"

    # Calls

    def _call(self, call: ast.Call, scope: Scope) -> str:
        path = scope.path(call.func)
        if special := self._special_call(path, call, scope):
            return special
        if path in BUILT_IN:
            stub = BUILT_IN[path]
            self._met.update({stub.name}.intersection(_NUMERIC))
            return _call(stub.name, *self._arguments(stub, scope, call, scope))
        definition, home = self._scopes.definition(path or "")
        if isinstance(call.func, ast.Attribute) and not path:
            owner, name = call.func.value, call.func.attr
            bound = ast.Call(call.func, [owner, *call.args], call.keywords)
            if isinstance(owner, ast.Name) and owner.id == "self" and scope.node:
                definition, home = self._scopes.method(scope.node, name)
                call = bound
            elif name in METHODS:
                stub = METHODS[name]
                return _call(stub.name, *self._arguments(stub, scope, bound, scope))
        if not isinstance(definition, ast.FunctionDef):
            raise _unknown(call.func)
        arguments = self._arguments(definition, home, call, scope)
        are_nodes = tuple(code in scope.selves for code in arguments)
        return _call(f"own::{self._function(definition, home, are_nodes)}", *arguments)

    def _special_call(self, path: str | None, call: ast.Call, scope: Scope) -> str:
        """Spells a call whose arguments are not all plain values, or returns nothing."""
        if call.keywords:
            return ""
        match call.func, call.args:
            case ast.Attribute(ast.Name("self"), "_dim"), [
                ast.Constant(d)
            ] if scope.node:
                return f"{scope.variables['self']}.attr({cpp_string(d)})"
            case ast.Attribute(ast.Name("self") as owner, method), [] if scope.node:
                member = method.removeprefix("_effective_")
                if member != method and self._has(owner, member, scope):
                    own = scope.variables["self"]
                    return _call("effective", own, self._attribute(member, scope))
            case ast.Attribute(owner, "get"), [key, *rest] if len(rest) < 2:
                if pairs := self._pairs(owner, scope):
                    default = self._value(rest[0], scope) if rest else "py::none"
                    found = self._sealed(self._value, key, scope)
                    return _call("look_up", pairs, found, default)
        match path, call.args:
            case "all" | "any", [ast.GeneratorExp() as generator]:
                return self._comprehension(generator, scope, path)
            case "all" | "any", [items]:
                return self._comprehension(_mapped(items), scope, path)
            case "len", [items]:
                return _call("len", self._sealed(self._unordered, items, scope))
            case "float", [ast.Constant("inf" | "-inf" | "nan" as text)]:
                return number(float(text))
            case "int", [ast.Compare() as test]:
                return _call("to_int", self._test(test, scope))
            case "map", [function, items]:
                return self._comprehension(_mapped(items, function), scope)
            case "getattr", [owner, ast.Constant(str(name)), otherwise]:
                if scope.is_node(owner) and self._has(owner, name, scope):
                    given = self._value(owner, scope), self._attribute(name, scope)
                    return _call("attr_or", *given, self._value(otherwise, scope))
            case "isinstance", [value, classes]:
                tags = ", ".join(f"py::Tag::{t}" for t in self._tags(classes, scope))
                return _call("has_tag", self._value(value, scope), f"{{{tags}}}")
        return ""

    def _tags(self, classes: ast.expr, scope: Scope) -> list[str]:
        match classes:
            case ast.Tuple(parts):
                return [tag for part in parts for tag in self._tags(part, scope)]
            case ast.BinOp(left, ast.BitOr(), right):
                return self._tags(left, scope) + self._tags(right, scope)
        if (path := scope.path(classes)) not in _TAGS:
            raise _unknown(classes)
        return _TAGS[path]

    def _arguments(
        self, function: ast.FunctionDef, home: Scope, call: ast.Call, scope: Scope
    ) -> list[str]:
        """Spells a value for each parameter of `function`, whose defaults lie in `home`."""
        wanted = function.args
        names = [parameter.arg for parameter in (*wanted.posonlyargs, *wanted.args)]
        keywords = [parameter.arg for parameter in wanted.kwonlyargs]
        defaults = dict(zip(keywords, wanted.kw_defaults, strict=True))
        defaults |= zip(reversed(names), reversed(wanted.defaults), strict=False)
        is_built_in = function in BUILT_IN.values() or function in METHODS.values()
        is_sink = is_built_in and function.name in _TEXT_SINKS
        spell = partial(self._sealed, self._value) if is_sink else self._value
        given = {n: spell(v, scope) for n, v in zip(names, call.args, strict=False)}
        rest = call.args[len(names) :]
        for keyword in call.keywords:
            if keyword.arg in given or keyword.arg not in (*names, *keywords):
                raise _unknown(call)
            given[keyword.arg] = spell(keyword.value, scope)
        if wanted.vararg:
            names.append("*")
            given["*"] = self._value(ast.Tuple(rest), scope)
        elif rest:
            raise _unknown(call)
        for name in (*names, *keywords):
            if name in given:
                continue
            if (default := defaults.get(name)) is None:
                raise _unknown(call)
            if is_built_in and ast.unparse(default) == "...":
                given[name] = _MISSING
            else:
                given[name] = self._value(default, home)
        return [given[name] for name in (*names, *keywords)]

    # The dialect's own functions

    def _function(
        self, function: ast.FunctionDef, home: Scope, are_nodes: tuple[bool, ...]
    ) -> str:
        """Translates a function once, and returns its name."""
        key = function, home.node, are_nodes
        if key not in self._done:
            outer = self._numbers, self._met
            self._numbers, self._met = itertools.count(1), set()
            try:
                with self._entering(function, function.name):
                    parameters, lines = self._function_body(function, home, are_nodes)
                self._numbers = itertools.count(len(self.functions) + 1)
                name = self._variable(function.name)
                self._done[key] = name, self._met
                head = f"inline py::Value {name}({', '.join(parameters)})"
                self.functions.append(_block(head, lines))
            except Untranslatable as error:
                self._done[key] = error
            finally:
                self._numbers, self._met = outer
        found = self._done[key]
        if isinstance(found, Untranslatable):
            raise found
        self._met |= found[1]
        return found[0]

    def _function_body(
        self, function: ast.FunctionDef, home: Scope, are_nodes: Sequence[bool]
    ) -> tuple[list[str], list[str]]:
        wanted = function.args
        if function.decorator_list or wanted.kwarg:
            raise _unknown(function)
        listed = (*wanted.posonlyargs, *wanted.args, wanted.vararg, *wanted.kwonlyargs)
        parameters = [parameter.arg for parameter in listed if parameter]
        assigned = [n for n in _assigned_in(function.body) if n not in parameters]
        names = {name: self._variable(name) for name in (*parameters, *assigned)}
        lines = [f"py::Value {names[name]};" for name in assigned]
        selves = frozenset(names[p] for p in itertools.compress(parameters, are_nodes))
        scope = replace(home, variables=names, selves=selves)
        lines += self._statements(function.body, scope)
        if not isinstance(function.body[-1], ast.Return | ast.Raise):
            lines.append("return py::none;")
        return [f"[[maybe_unused]] py::Value {names[p]}" for p in parameters], lines

    def _statements(self, body: Sequence[ast.stmt], scope: Scope) -> list[str]:
        return [line for part in body for line in self._statement(part, scope)]

    def _statement(self, part: ast.stmt, scope: Scope) -> list[str]:
        match part:
            case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
                return []
            case ast.Break() | ast.Continue():
                return [f"{ast.unparse(part)};"]
            case ast.Expr(value):
                return [f"(void){self._object(value, scope)};"]
            case ast.Return(value):
                return [f"return {self._value(value or ast.Constant(None), scope)};"]
            case ast.Raise():
                return [f"throw Error({cpp_string(ast.unparse(part))});"]
            case ast.Assert(test):
                text = cpp_string(ast.unparse(part))
                return [_call("need", self._test(test, scope), text) + ";"]
            case ast.Assign([target], value) | ast.AnnAssign(target, _, value) if value:
                return self._assignment(target, self._value(value, scope), scope)
            case ast.AugAssign(target, op, value) if type(op) in _OPERATORS:
                name = _OPERATORS[type(op)]
                self._met.update({name}.intersection(_NUMERIC))
                sides = self._value(target, scope), self._value(value, scope)
                code = _call("in_place", *sides, f"py::{name}")
                return self._assignment(target, code, scope)
            case ast.If(test, body, other):
                head = f"if ({self._test(test, scope)})"
                text = _block(head, self._statements(body, scope))
                if other:
                    text += _block(" else", self._statements(other, scope))
                return [text]
            case ast.While(test, body, []):
                head = f"while ({self._test(test, scope)})"
                return [_block(head, self._statements(body, scope))]
            case ast.For(_, items, body) if _walked_names(items) & changed_names(body):
                # Python would meet the changes, where C++ walks a copy.
                raise _unknown(part)
            case ast.For(target, items, body, []):
                lines = self._statements(body, scope)
                return [self._loop(target, self._value(items, scope), lines, scope)]
        raise _unknown(part)


def _assigned_in(body: Sequence[ast.stmt]) -> list[str]:
    """Returns a function's variables, without those of its comprehensions."""
    targets: list[ast.AST] = []
    for part in walk(body):
        if isinstance(part, ast.Assign):
            targets += part.targets
        elif isinstance(part, ast.AnnAssign | ast.AugAssign | ast.For):
            targets.append(part.target)
    return _stored_names(targets)
