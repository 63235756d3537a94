"""Finds what is sure to be wrong in an expression, although Python would run it.

That is a helper's arguments, an attribute that a field lacks, and a text that names no
case of the enum or element kind beside it. Whatever is in doubt passes.
"""

from __future__ import annotations

import ast
import inspect
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from .._spec import MEMBER_ROWS, ElemKind
from ._model_nodes import Enum, Field, Input, Member, Value
from ._model_notation import (
    EnumClass,
    Global,
    HelpersModule,
    OwnField,
    OwnMode,
    OwnNode,
    QualifiedHelper,
    Resolved,
    Variable,
)
from ._names import ELEM_KINDS, HELPER_SIGNATURES, TYPE_ATTRIBUTES, VALUE_ATTRIBUTES
from ._source import did_you_mean

_ATTRIBUTES = {"value": VALUE_ATTRIBUTES, "type": TYPE_ATTRIBUTES, "tuple": dir(tuple)}
# What numpy and PyTorch call the parts of a type.
_OUR_WORDS = {"shape": "dims", "dtype": "elem_kind", "ndim": "rank"}
_NUMPY_WORDS = {ours: theirs for theirs, ours in _OUR_WORDS.items()}
_EQUALITIES = ast.Eq | ast.NotEq


class Misuse(NamedTuple):
    place: ast.expr
    message: str


class MisuseFinder:
    """Looks at the parts of one piece of code.

    `names` is for a reference, whose names are not resolved, and whose inputs are arrays.
    Code that `is_shared` by several nodes or patterns may name a case that only one has.
    """

    def __init__(
        self, names: Mapping[str, Resolved] | None = None, is_shared: bool = False
    ) -> None:
        self._names = names or {}
        self._is_shared = is_shared

    def misuses(self, part: ast.AST) -> Iterator[Misuse]:
        """Yields what is wrong with `part` itself, and not with its children."""
        match part:
            case ast.Attribute(ctx=ast.Load()) if not part.attr.startswith("_"):
                yield from self._attribute(part)
            case ast.Call():
                yield from self._call(part)
            case ast.Subscript(ast.Dict() as table, key):
                yield from self._texts(key, _listed(table))
            case ast.Compare(first, operators, others):
                pairs = zip([first, *others], operators, others, strict=False)
                for left, operator, right in pairs:
                    if isinstance(operator, _EQUALITIES):
                        yield from self._texts(left, [right])
                        yield from self._texts(right, [left])
                    elif isinstance(operator, ast.In | ast.NotIn):
                        yield from self._texts(left, _listed(right))

    def _meaning(self, tree: ast.expr) -> ast.expr:
        if isinstance(tree, ast.Name):
            return self._names.get(tree.id, tree)
        return tree

    def _field(self, tree: ast.expr) -> Field | None:
        match self._meaning(tree):
            case OwnField(field) | Variable(field=field):
                return field
            case ast.Attribute(owner, name):
                if isinstance(own := self._meaning(owner), OwnNode):
                    fields = own.node.fields
                    return next((f for f in fields if f.python_name == name), None)
        return None

    def _sort(self, tree: ast.expr) -> str | None:
        """Says whether this is surely a value, a type, a tuple or an array."""
        field = self._field(tree)
        if isinstance(field, Value) and field.variadic:
            return "tuple"
        if isinstance(field, Input) and isinstance(tree, ast.Name):
            return "array"
        if isinstance(field, Value) or (isinstance(tree, Variable) and tree.is_value):
            return "value"
        if isinstance(field, Member) and isinstance(field.type, str):
            if field.type == "type":
                return "type"
            return "tuple" if MEMBER_ROWS[field.type].is_list else None
        match tree:
            case ast.Attribute(owner, "type") if self._sort(owner) == "value":
                return "type"
            case ast.Attribute(owner, "dims") if self._sort(owner) in ("value", "type"):
                return "tuple"
            case ast.Subscript(owner, ast.Constant()) if not self._names:
                return "value" if self._is_variadic(owner) else None
        return None

    def _is_variadic(self, tree: ast.expr) -> bool:
        field = self._field(tree)
        return isinstance(field, Value) and field.variadic

    def _written(self, tree: ast.expr) -> str:
        """Spells a field or a part of one, which `ast.unparse` cannot."""
        match tree:
            case OwnField(field):
                return field.python_name
            case Variable(name) | ast.Name(name):
                return name
            case ast.Attribute(owner, name):
                return f"{self._written(owner)}.{name}"
            case ast.Subscript(owner, ast.Constant(index)):
                return f"{self._written(owner)}[{index!r}]"
        return "self"

    def _attribute(self, read: ast.Attribute) -> Iterator[Misuse]:
        name, sort = read.attr, self._sort(read.value)
        if sort is None:
            yield from self._case(read)
            return
        owner = self._written(read.value)
        if sort == "array":
            if name in _NUMPY_WORDS:
                hint = f"did you mean '{owner}.{_NUMPY_WORDS[name]}'?"
                yield Misuse(read, f"in a reference '{owner}' is an array; {hint}")
        elif name not in _ATTRIBUTES[sort]:
            ours = _OUR_WORDS.get(name, name)
            hint = did_you_mean(ours, _ATTRIBUTES[sort], f"{owner}.")
            if sort == "value" and ours in set(TYPE_ATTRIBUTES) - set(VALUE_ATTRIBUTES):
                hint = f"; did you mean '{owner}.type.{ours}'?"
            message = f"'{owner}' is a {sort}, which has no attribute '{name}'{hint}"
            yield Misuse(read, message)

    def _case(self, read: ast.Attribute) -> Iterator[Misuse]:
        """Checks a case that is reached through its class, as in `Rounding.DOWN`."""
        owner = self._meaning(read.value)
        cases: Collection[str]
        if isinstance(owner, EnumClass):
            what, cases = owner.enum.name, [c.python_name for c in owner.enum.cases]
        elif isinstance(owner, OwnMode) and not self._is_shared:
            what, cases = "Mode", [case.python_name for case in owner.enum.cases]
        elif self._helper(owner) == "ElemKind":
            what, cases = "ElemKind", dir(ElemKind) + list(vars(ElemKind))
        else:
            return
        if read.attr not in cases:
            hint = did_you_mean(read.attr, cases)
            yield Misuse(read, f"'{read.attr}' is not a case of {what}{hint}")

    def _helper(self, tree: ast.expr) -> str | None:
        match self._meaning(tree):
            case Global(name) | QualifiedHelper(name):
                return name
            case ast.Attribute(owner, name):
                if isinstance(self._meaning(owner), HelpersModule):
                    return name
        return None

    def _call(self, call: ast.Call) -> Iterator[Misuse]:
        name = self._helper(call.func)
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        is_open = None in keywords or any(isinstance(a, ast.Starred) for a in call.args)
        if name not in HELPER_SIGNATURES or is_open:
            return
        signature = inspect.signature(HELPER_SIGNATURES[name])
        try:
            given = signature.bind(
                *call.args, **{str(k): v for k, v in keywords.items()}
            )
        except TypeError as error:
            yield Misuse(call, f"{name}{signature}: {error}")
            return
        if "elem_kind" in given.arguments:
            yield from _unknown_kinds([given.arguments["elem_kind"]])

    def _texts(self, subject: ast.expr, others: list[ast.expr]) -> Iterator[Misuse]:
        """Checks the texts among `others`, which `subject` is compared with."""
        field = self._field(subject)
        type = field.type if isinstance(field, Member) else None
        if isinstance(type, Enum) and not self._is_shared:
            names = [case.name for case in type.cases]
            for place, text in _texts_in(others):
                if text not in (*names, *(case.python_name for case in type.cases)):
                    hint = did_you_mean(text, names) or f"; it has {', '.join(names)}"
                    yield Misuse(place, f"'{text}' is not a case of {type.name}{hint}")
        is_kind = isinstance(subject, ast.Attribute) and (
            subject.attr == "elem_kind"
            and (self._sort(subject.value) or isinstance(subject.value, ast.Name))
        )
        if type == "elem_kind" or (is_kind and field is None):
            yield from _unknown_kinds(others)


def _listed(tree: ast.expr) -> list[ast.expr]:
    """The items or the keys of a collection that is written in place."""
    if isinstance(tree, ast.Dict):
        return [key for key in tree.keys if key is not None]
    if isinstance(tree, ast.Tuple | ast.List | ast.Set):
        return tree.elts
    return []


def _texts_in(trees: list[ast.expr]) -> Iterator[tuple[ast.expr, str]]:
    for tree in trees:
        if isinstance(tree, ast.Constant) and isinstance(tree.value, str):
            yield tree, tree.value


def _unknown_kinds(trees: list[ast.expr]) -> Iterator[Misuse]:
    for place, text in _texts_in(trees):
        if text.lower() not in ELEM_KINDS:
            hint = did_you_mean(text, ELEM_KINDS)
            yield Misuse(place, f"unknown element kind '{text}'{hint}")
