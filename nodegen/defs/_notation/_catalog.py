"""The nodes that the graph notation can name, and the checks on a call of one."""

from __future__ import annotations

import ast
from typing import Any, NamedTuple

from .._model._member_types import ROWS
from .._model._names import field_name
from .._model._nodes import Dialect, Enum, Input, Member, Node
from .._model._source import did_you_mean
from ._python import Snippet


class Callee(NamedTuple):
    """`code` names the node's class, and `prefix` its package, in generated code."""

    node: Node
    code: str
    prefix: str


def qualifier(dialect: Dialect) -> str:
    """What stands before the dot in `onnx.Add`."""
    return field_name(dialect.name)


class Catalog:
    def __init__(self, dialect: Dialect) -> None:
        self.own = self._table(dialect, "")
        self.qualified = {qualifier(dialect): self.own} | {
            qualifier(use.dialect): self._table(
                use.dialect, f"{qualifier(use.dialect)}."
            )
            for use in dialect.uses
        }

    @staticmethod
    def _table(dialect: Dialect, prefix: str) -> dict[str, Callee]:
        return {
            getattr(node, spelling): Callee(node, prefix + node.python_name, prefix)
            for spelling in ("python_name", "stem", "name")
            for node in dialect.nodes
        }

    def find(self, call: ast.AST, snippet: Snippet, known: Any) -> Callee | None:
        """The node that a call names; None if it calls something in `known`."""
        function = call.func if isinstance(call, ast.Call) else None
        if isinstance(function, ast.Name):
            table, name = self.own, function.id
            if name not in table and name in known:
                return None
        elif isinstance(function, ast.Attribute) and isinstance(
            function.value, ast.Name
        ):
            owner, name = function.value.id, function.attr
            if owner not in self.qualified:
                if owner in known:
                    return None
                hint = (
                    did_you_mean(owner, [*self.qualified, *known])
                    or "; a dialect must be listed under 'uses'"
                )
                raise snippet.error(function, f"unknown name '{owner}'{hint}")
            table = self.qualified[owner]
        else:
            return None
        if name not in table:
            names = [
                f"{q}.{n}"
                for q, nodes in self.qualified.items()
                for n in nodes
                if n == name
            ]
            hint = (
                f"; did you mean '{names[0]}'?"
                if names
                else did_you_mean(name, [*table, *(known if table is self.own else ())])
            )
            raise snippet.error(
                function, f"unknown node '{ast.unparse(function)}'{hint}"
            )
        return table[name]


def operands_by_field(
    node: Node, call: ast.Call, snippet: Snippet, is_single: Any
) -> list[ast.expr | None]:
    """One argument per input field. A last, variadic field may have its items spread out."""
    arguments: list[Any] = list(call.args)
    last = len(node.inputs) - 1
    if node.inputs and node.inputs[last].variadic and len(arguments) > last:
        spread = arguments[last:]
        if (
            len(spread) > 1
            or is_single(spread[0])
            or isinstance(spread[0], ast.Starred)
        ):
            arguments[last:] = [
                ast.copy_location(ast.List(spread, ast.Load()), spread[0])
            ]
    least = max(
        (i + 1 for i, field in enumerate(node.inputs) if not field.may_be_none),
        default=0,
    )
    if not least <= len(arguments) <= len(node.inputs) or any(
        isinstance(a, ast.Starred) for a in arguments
    ):
        count = (
            f"{least} to {len(node.inputs)}" if least < len(node.inputs) else str(least)
        )
        names = ", ".join(field.python_name for field in node.inputs)
        raise snippet.error(
            call, f"{node.name} takes {count} inputs ({names}), not {len(arguments)}"
        )
    for field, argument in zip(node.inputs, arguments, strict=False):
        _check_operand(node, field, argument, snippet, is_single)
    return arguments + [None] * (len(node.inputs) - len(arguments))


def is_none(tree: ast.AST | None) -> bool:
    return tree is None or (isinstance(tree, ast.Constant) and tree.value is None)


def _check_operand(
    node: Node, field: Input, argument: ast.expr, snippet: Snippet, is_single: Any
) -> None:
    what = f"the input {field.name} of {node.name}"
    if is_none(argument) and (field.variadic or not field.may_be_none):
        raise snippet.error(argument, f"{what} is required")
    if field.variadic and is_single(argument):
        raise snippet.error(argument, f"{what} takes a list")
    if isinstance(argument, ast.Constant) and isinstance(argument.value, str | bytes):
        raise snippet.error(argument, f"{what} takes a value or a number, not text")


def member_named(
    node: Node, keyword: ast.keyword, snippet: Snippet, others: Any = ()
) -> Member:
    for spelling in ("python_name", "name"):
        for member in node.members:
            if getattr(member, spelling) == keyword.arg:
                return member
    hint = did_you_mean(
        keyword.arg or "", [*(m.python_name for m in node.members), *others]
    )
    if any(keyword.arg in (field.name, field.python_name) for field in node.inputs):
        hint = "; inputs go by position"
    raise snippet.error(
        keyword, f"{node.name} has no member '{keyword.arg or '**'}'{hint}"
    )


_NUMBERS = {
    "bool": 0,
    "int": 1,
    "uint": 1,
    "size": 1,
    "float": 2,
    "double": 2,
    "scalar": 2,
}


def can_hold(member: Member, other: Member) -> bool:
    """Whether any value of `other` is of the type of `member`, ranges aside."""
    a, b = member.type, other.type
    if not (isinstance(a, str) and isinstance(b, str)):
        return (
            not isinstance(a, str)
            and not isinstance(b, str)
            and a.python_name == b.python_name
        )
    if ROWS[a].is_list and ROWS[b].is_list:
        a, b = a[:-1], b[:-1]
    if a in _NUMBERS and b in _NUMBERS:
        return _NUMBERS[a] >= _NUMBERS[b] and (b != "bool" or a in ("bool", "scalar"))
    return a == b


def written_value(tree: ast.expr) -> list[Any]:
    """The value of a literal, in a list; an empty list for anything else."""
    try:
        return [ast.literal_eval(tree)]
    except (ValueError, TypeError):
        return []


def accepts(member: Member, value: Any) -> bool:
    if value is None:
        return member.may_be_none
    if isinstance(member.type, Enum):
        return any(value in (case.name, case.python_name) for case in member.type.cases)
    if not isinstance(member.type, str):
        return True  # only running the user's code could tell
    row = ROWS[member.type]
    if row.check is None or row.is_list != isinstance(value, list | tuple):
        return False
    try:
        for item in value if row.is_list else [value]:
            row.check(item)
    except (ValueError, OverflowError, TypeError):
        return False
    return True


def literal_code(callee: Callee, member: Member, value: Any) -> str | None:
    """The code for text that names an enum case or an element kind."""
    if isinstance(member.type, Enum) and value is not None:
        case = next(c for c in member.type.cases if value in (c.name, c.python_name))
        owner = (
            f"{callee.code}.Mode"
            if member.type.is_mode
            else (callee.prefix or "_enums.") + member.type.python_name
        )
        return f"{owner}.{case.python_name}"
    return f"ElemKind.{value.upper()}" if member.type == "elem_kind" and value else None


def result_counts(node: Node) -> range:
    """How many results a node can be asked for."""
    least = max(
        (
            i + 1
            for i, r in enumerate(node.results)
            if not (r.may_be_none or r.variadic)
        ),
        default=0,
    )
    is_open = node.extra_results or any(result.variadic for result in node.results)
    return range(least, 2**31 if is_open else len(node.results) + 1)


def count_text(counts: range) -> str:
    text = (
        f"{counts.start} or more"
        if counts.stop == 2**31
        else " to ".join(map(str, sorted({counts[0], counts[-1]})))
    )
    return f"{text} result{'s' * (text != '1')}"
