"""Finds the node that a call names, and checks its arguments. Patterns and bodies share this."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Collection, Sequence
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from .._spec import MEMBER_ROWS
from .._wording import counted
from ._check_expressions import Snippet
from ._model_dialect import Dialect, Use
from ._model_nodes import Enum, Input, Member, Named, Node, UserType, plain_item
from ._model_notation import Bounds, Callee
from ._source import did_you_mean

# The forms that only a pattern has.
OPTIONAL, APPROX = "optional", "approx"
FORMS = (OPTIONAL, APPROX)
_FORM_HINT = "; in 'match', it stands for the whole of one input or member"

# Tells whether an argument is surely one value of the graph.
IsSingle: TypeAlias = Callable[[ast.expr], bool]

_UNBOUNDED = 2**31
# By an item's class. A number fits where its rank, or a higher one, is wanted.
_NUMBER_RANKS = {"bool": 0, "int": 1, "float": 2, "complex": 2}
# Within this, the margin of a number is a float too.
_MOST_EXPONENT = 307
_OUT_OF_RANGE = "this number is out of the range of a float"


def _table(dialect: Dialect, qualifier: str | None) -> dict[str, Callee]:
    """Maps three spellings to each node. The name as defined is the strongest."""
    callees = [Callee(node, qualifier) for node in dialect.nodes]
    table = {callee.node.python_name: callee for callee in callees}
    table |= {callee.node.stem: callee for callee in callees}
    table |= {callee.node.name: callee for callee in callees}
    return table


class Catalog:
    """The nodes of a dialect, of those that it uses and, for rules, of its `previous` version."""

    def __init__(self, dialect: Dialect, previous: Use | None = None) -> None:
        self.own = _table(dialect, None)
        # The names of the dialect's patterns, for hints.
        self.patterns: Collection[str] = ()
        self.qualified = {dialect.qualifier: self.own}
        for use in dialect.uses:
            qualifier = use.dialect.qualifier
            self.qualified[qualifier] = _table(use.dialect, qualifier)
        self.previous = previous.package if previous else None
        if previous is not None:
            self.qualified[previous.package] = _table(
                previous.dialect, previous.package
            )

    def find(
        self, call: ast.expr, snippet: Snippet, known: Collection[str]
    ) -> Callee | None:
        """The node that a call names; None if it calls something in `known`."""
        if not isinstance(call, ast.Call):
            return None
        function = call.func
        match function:
            case ast.Name(id=name):
                if name in known and name not in self.own:
                    return None
                table = self.own
            case ast.Attribute(value=ast.Name(id=owner), attr=name):
                if owner not in self.qualified:
                    if owner in known:
                        return None
                    raise snippet.error(function, self._unknown_owner(owner, known))
                table = self.qualified[owner]
            case _:
                return None
        if name not in table:
            hint = self._hint(name, table, known)
            message = f"unknown node '{ast.unparse(function)}'{hint}"
            raise snippet.error(function, message)
        return table[name]

    def _unknown_owner(self, owner: str, known: Collection[str]) -> str:
        hint = did_you_mean(owner, [*self.qualified, *known])
        if re.fullmatch("v[0-9]+", owner):
            hint = "; a rule may name the last frozen version before the dialect's own"
            hint += (
                f", which is {self.previous}; delete the earlier migrations, which are frozen with their versions"
                if self.previous
                else ""
            )
        hint = hint or "; a dialect must be listed under 'uses'"
        return f"unknown name '{owner}'{hint}"

    def _hint(self, name: str, table: dict[str, Callee], known: Collection[str]) -> str:
        if table is self.own and name in self.patterns:
            return "; a named pattern can stand only in a 'match'"
        for qualifier, nodes in self.qualified.items():
            if name in nodes:
                return f"; did you mean '{qualifier}.{name}'?"
        if table is self.own and name in FORMS:
            return _FORM_HINT
        if table is self.own:
            return did_you_mean(name, [*table, *self.patterns, *known])
        owner = next(q for q, nodes in self.qualified.items() if nodes is table)
        return did_you_mean(name, table, prefix=f"{owner}.")


class Written(NamedTuple):
    """The value of a Python literal, which may be None."""

    value: object


def written_value(tree: ast.expr) -> Written | None:
    try:
        return Written(ast.literal_eval(tree))
    except (ValueError, TypeError):
        return None


def is_none(tree: ast.expr) -> bool:
    return isinstance(tree, ast.Constant) and tree.value is None


def result_counts(node: Node) -> range:
    """Returns the numbers of results that a node can be asked for."""
    least = 0
    for count, result in enumerate(node.results, 1):
        if not (result.may_be_none or result.variadic):
            least = count
    if node.extra_results or any(result.variadic for result in node.results):
        return range(least, _UNBOUNDED)
    return range(least, len(node.results) + 1)


def exactly(count: int) -> range:
    return range(count, count + 1)


def count_text(counts: range) -> str:
    if counts.stop == _UNBOUNDED:
        return f"{counts.start} or more results"
    if len(counts) > 1:
        return f"{counts[0]} to {counts[-1]} results"
    return counted(counts.start, "result")


def operands_by_field(
    node: Node, call: ast.Call, snippet: Snippet, is_single: IsSingle
) -> list[tuple[Input, ast.expr]]:
    """Pairs each input field that is given with its argument."""
    arguments = _gathered(node, call.args, is_single)
    is_starred = any(isinstance(argument, ast.Starred) for argument in arguments)
    if is_starred or not node.least_inputs <= len(arguments) <= len(node.inputs):
        raise snippet.error(call, f"{_inputs_text(node)}, not {len(arguments)}")
    pairs = list(zip(node.inputs, arguments, strict=False))
    for field, argument in pairs:
        if fault := _operand_fault(field, argument, is_single):
            message = f"the input {field.name} of {node.name} {fault}"
            raise snippet.error(argument, message)
    return pairs


def _gathered(
    node: Node, arguments: list[ast.expr], is_single: IsSingle
) -> list[ast.expr]:
    """A last, variadic field may have its items spread out. They become one list."""
    last = len(node.inputs) - 1
    if not (node.inputs and node.inputs[last].variadic and len(arguments) > last):
        return arguments
    spread = arguments[last:]
    first = spread[0]
    if len(spread) > 1 or is_single(first) or isinstance(first, ast.Starred):
        items = ast.copy_location(ast.List(spread, ast.Load()), first)
        return [*arguments[:last], items]
    return arguments


def _inputs_text(node: Node) -> str:
    count = counted(node.least_inputs, "input")
    if node.least_inputs < len(node.inputs):
        count = f"{node.least_inputs} to {len(node.inputs)} inputs"
    names = ", ".join(field.python_name for field in node.inputs)
    return f"{node.name} takes {count} ({names})"


def _operand_fault(field: Input, argument: ast.expr, is_single: IsSingle) -> str | None:
    if is_none(argument) and (field.variadic or not field.may_be_none):
        return "is required"
    if field.variadic and is_single(argument):
        return "takes a list"
    if isinstance(argument, ast.Constant) and isinstance(argument.value, str | bytes):
        return "takes a value or a number, not text"
    return None


def member_named(
    node: Node, keyword: ast.keyword, snippet: Snippet, others: Sequence[str] = ()
) -> Member:
    """The member that a keyword gives. `others` are further keywords to suggest."""
    for spelling in ("python_name", "name"):
        for member in node.members:
            if getattr(member, spelling) == keyword.arg:
                return member
    if any(keyword.arg in (field.name, field.python_name) for field in node.inputs):
        hint = "; inputs go by position"
    else:
        names = [member.python_name for member in node.members]
        hint = did_you_mean(keyword.arg or "", [*names, *others])
    message = f"{node.name} has no member '{keyword.arg or '**'}'{hint}"
    raise snippet.error(keyword, message)


def can_hold(member: Member, other: Member) -> bool:
    """Whether any value of `other` is of the type of `member`, ranges aside."""
    wanted, given = member.type, other.type
    if not isinstance(wanted, str) and not isinstance(given, str):
        return wanted.python_name == given.python_name
    if not isinstance(wanted, str) or not isinstance(given, str):
        return False
    if MEMBER_ROWS[wanted].is_list != MEMBER_ROWS[given].is_list:
        return False
    wanted_item, given_item = MEMBER_ROWS[wanted].item, MEMBER_ROWS[given].item
    if given_item == "bool":
        return wanted_item in ("bool", "complex")
    if wanted_item in _NUMBER_RANKS and given_item in _NUMBER_RANKS:
        return _NUMBER_RANKS[wanted_item] >= _NUMBER_RANKS[given_item]
    return wanted == given


def holds_fractions(member: Member) -> bool:
    """Whether the member is a number that need not be whole, or a list of those."""
    if not isinstance(member.type, str):
        return False
    return MEMBER_ROWS[member.type].item in ("float", "complex")


def case_named(enum: Enum, name: object) -> Named | None:
    for case in enum.cases:
        if name in (case.name, case.python_name):
            return case
    return None


def accepts(member: Member, value: object) -> bool:
    """Whether a value that is written in place fits the member."""
    if value is None:
        return member.may_be_none
    if isinstance(member.type, Enum):
        return case_named(member.type, value) is not None
    if isinstance(member.type, UserType):
        # Only running the user's code could tell.
        return True
    if MEMBER_ROWS[member.type].is_list != isinstance(value, list | tuple):
        return False
    items = value if isinstance(value, list | tuple) else [value]
    try:
        for item in items:
            plain_item(member.type, item)
    except ValueError:
        return False
    return True


def approx_value(call: ast.Call, snippet: Snippet) -> tuple[ast.expr, Bounds]:
    """The argument of `approx`, and the numbers that round to its digits."""
    if len(call.args) != 1 or call.keywords:
        raise snippet.error(call, "approx takes one number, or one list of numbers")
    return call.args[0], _bounds(call.args[0], snippet)


def _bounds(tree: ast.expr, snippet: Snippet) -> Bounds:
    if not isinstance(tree, ast.List | ast.Tuple):
        number = _as_written(tree, snippet)
        exponent = int(number.as_tuple().exponent)
        if abs(exponent) > _MOST_EXPONENT or math.isinf(float(number) * 2):
            raise snippet.error(tree, _OUT_OF_RANGE)
        margin = Fraction(10) ** exponent / 2
        return Bounds(
            float(Fraction(number) - margin), float(Fraction(number) + margin)
        )
    items = [_bounds(item, snippet) for item in tree.elts]
    if len({_shape(item.low) for item in items}) > 1:
        raise snippet.error(tree, "the rows of this list differ in length")
    return Bounds([item.low for item in items], [item.high for item in items])


def _shape(data: object) -> tuple[int, ...]:
    if not isinstance(data, list):
        return ()
    if not data:
        return (0,)
    return len(data), *_shape(data[0])


def _as_written(tree: ast.expr, snippet: Snippet) -> Decimal:
    """Returns a number with its last zeros, which a float forgets."""
    match tree:
        case ast.UnaryOp(ast.USub(), operand):
            return _as_written(operand, snippet).copy_negate()
        case ast.UnaryOp(ast.UAdd(), operand):
            return _as_written(operand, snippet)
        case ast.Constant(int(value)) if not isinstance(value, bool):
            return Decimal(value)
        case ast.Constant(float(value)):
            try:
                return Decimal(ast.get_source_segment(snippet.text, tree) or value)
            except InvalidOperation:
                raise snippet.error(tree, _OUT_OF_RANGE) from None
    message = "approx takes numbers written in digits, which say how close is enough"
    raise snippet.error(tree, message)
