"""Checks the notation for a piece of graph to find."""

from __future__ import annotations

import ast
import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import NamedTuple

from ._check_bodies import Context, Notation
from ._check_calls import (
    APPROX,
    FORMS,
    OPTIONAL,
    count_text,
    holds_fractions,
    is_none,
    member_named,
    operands_by_field,
    result_counts,
    written_value,
)
from ._check_expressions import Snippet
from ._drafts import Given
from ._model_nodes import Input, Member
from ._model_notation import (
    Bind,
    Bounds,
    Callee,
    Default,
    EqualTo,
    InputPattern,
    Items,
    Literal,
    MemberPattern,
    NodePattern,
    Omitted,
    OperandPattern,
    ResultOf,
    SameAs,
    Unlisted,
    Variable,
    Wildcard,
    is_reordered,
    may_be_omitted,
)

# Each is a loop in generated code, and Python nests at most 20 blocks.
_MAX_COMMUTATIVE = 16
_WILDCARD = "_"

# Within this, the margin of a number is a float too.
_MOST_EXPONENT = 307
_OUT_OF_RANGE = "this number is out of the range of a float"


class _Call(NamedTuple):
    """A node as it was written, and the names to which its results are assigned."""

    tree: ast.Call
    callee: Callee
    names: Sequence[str] = ()


class _Comparison(NamedTuple):
    """A member's value, which goes into `members` once all names are bound."""

    members: dict[str, MemberPattern]
    callee: Callee
    member: Member
    tree: ast.expr


def check_pattern(given: Given, context: Context) -> NodePattern:
    """The root of a `match`. The pattern's names are bound in `context`."""
    return _PatternChecker(given, context).root()


def _without_ellipsis(call: ast.Call) -> ast.Call | None:
    """The call without its last argument, if that is `...`."""
    match call.args:
        case [*arguments, ast.Constant(value=last)] if last is Ellipsis:
            return ast.copy_location(ast.Call(call.func, arguments, []), call)
    return None


class _PatternChecker:
    def __init__(self, given: Given, context: Context) -> None:
        self.context = context
        self.notation = Notation(given, context)
        self.snippet = self.notation.snippet
        # The assigned nodes that the walk from the root has not met yet.
        self._unmet: dict[str, _Call] = {}
        self._comparisons: list[_Comparison] = []
        self._commutative_count = 0

    def root(self) -> NodePattern:
        assignments, last = self.snippet.assignments_and_result()
        for assignment in assignments:
            self._note_assignment(assignment)
        call = self._call(last)
        if not call or not (call.callee.node.results or call.callee.node.extra_results):
            message = "a pattern ends with one node that has a result"
            raise self.snippet.error(last, message)
        root = self._node(call)
        if self._unmet:
            name = next(iter(self._unmet))
            message = f"'{name}' does not lead to the pattern's last node"
            raise self.snippet.error(self._unmet[name].tree, message)
        for members, callee, member, tree in self._comparisons:
            members[member.python_name] = self._equal_to(callee, member, tree)
        return root

    def _form(self, tree: ast.expr | None, *names: str) -> ast.Call | None:
        """Returns `tree` if it calls one of these forms, which the dialect may hide."""
        match tree:
            case ast.Call(func=ast.Name(id=name)) if name in names:
                context = self.context
                if name not in context.scope and name not in context.catalog.own:
                    return tree
        return None

    def _note_assignment(self, assignment: ast.Assign) -> None:
        tree = assignment.value
        callee = self.notation.callee(tree)
        names = self.snippet.assigned_names(assignment)
        if callee is None or not isinstance(tree, ast.Call):
            raise self.snippet.error(tree, "a pattern can only assign nodes")
        counts = result_counts(callee.node)
        if len(names) not in counts:
            message = f"{callee.node.name} has {count_text(counts)}, not {len(names)}"
            raise self.snippet.error(assignment, message)
        for name in dict.fromkeys(names):
            if name in self._unmet:
                raise self.snippet.error(assignment, f"'{name}' is assigned twice")
            if name != _WILDCARD:
                self._unmet[name] = _Call(tree, callee, names)

    def _call(self, tree: ast.expr) -> _Call | None:
        """The node that `tree` is, or that it names for the first time."""
        if isinstance(tree, ast.Name):
            return self._unmet.get(tree.id)
        if self._form(tree, *FORMS):
            return None
        if isinstance(tree, ast.Call) and (callee := self.notation.callee(tree)):
            return _Call(tree, callee)
        return None

    def _is_single(self, tree: ast.expr) -> bool:
        if self._form(tree, *FORMS):
            return True
        return self.notation.is_single(tree) or self._call(tree) is not None

    def _node(self, call: _Call) -> NodePattern:
        node = call.callee.node
        results = tuple(map(self._result, call.names))
        shortened = _without_ellipsis(call.tree)
        is_open = shortened is not None
        given = operands_by_field(
            node, shortened or call.tree, self.snippet, self._is_single
        )
        members = self._members(call, is_open)
        inputs: dict[str, InputPattern] = {
            field.python_name: Unlisted() for field in node.inputs
        }
        operands: list[tuple[Input, list[ast.expr]]] = []
        for field, tree in given:
            if field.variadic and isinstance(tree, ast.Name):
                inputs[field.python_name] = self._name(tree, field)
            else:
                operands.append((field, self._written_operands(field, tree)))
        self._count_commutative(call, sum(len(trees) for _, trees in operands))
        for field, trees in operands:
            patterns = tuple(self._operand(tree, field) for tree in trees)
            if field.variadic:
                inputs[field.python_name] = Items(patterns)
            else:
                inputs[field.python_name] = patterns[0]
        return NodePattern(call.callee, results, inputs, members, is_open)

    def _result(self, name: str) -> Bind | Wildcard:
        if self._unmet.pop(name, None) is None:
            return Wildcard()
        return Bind(self.context.bind(name, is_value=True))

    def _written_operands(self, field: Input, tree: ast.expr) -> list[ast.expr]:
        if not field.variadic:
            return [tree]
        if not isinstance(tree, ast.List | ast.Tuple):
            message = f"the input {field.name} takes a list of patterns, or a name"
            raise self.snippet.error(tree, message)
        return tree.elts

    def _count_commutative(self, call: _Call, slot_count: int) -> None:
        if not is_reordered(call.callee, slot_count):
            return
        self._commutative_count += 1
        if self._commutative_count > _MAX_COMMUTATIVE:
            message = f"a pattern has at most {_MAX_COMMUTATIVE} commutative nodes"
            raise self.snippet.error(call.tree, message)

    def _operand(self, tree: ast.expr, field: Input) -> OperandPattern:
        if is_none(tree):
            return Omitted()
        if form := self._form(tree, OPTIONAL):
            return self._optional_operand(form, field)
        if form := self._form(tree, APPROX):
            value, bounds = _approx_value(form, self.snippet)
            return Literal(ast.literal_eval(value), bounds)
        if call := self._call(tree):
            index = self._result_index(tree, call)
            return ResultOf(self._node(call), index)
        if isinstance(tree, ast.Name):
            return self._name(tree)
        if written := written_value(tree):
            return Literal(written.value)
        message = "expected a node, a name or a number; put other conditions in 'where'"
        raise self.snippet.error(tree, message)

    def _optional_operand(self, form: ast.Call, field: Input) -> OperandPattern:
        name = _optional_name(form, self.snippet)
        if not may_be_omitted(field):
            message = f"the input {field.name} is never omitted; write just '{name.id}'"
            raise self.snippet.error(form, message)
        if name.id in self._unmet:
            message = f"'{name.id}' is a node of the pattern, which cannot be optional"
            raise self.snippet.error(
                name, f"{message}; list alternatives under 'match'"
            )
        pattern = self._name(name)
        if isinstance(pattern, Wildcard):
            return pattern
        return replace(pattern, is_optional=True)

    def _result_index(self, tree: ast.expr, call: _Call) -> int:
        if isinstance(tree, ast.Name):
            return call.names.index(tree.id)
        node = call.callee.node
        if 1 not in result_counts(node):
            has = f"{node.name} has {count_text(result_counts(node))}"
            raise self.snippet.error(tree, f"{has}; assign them to names")
        return 0

    def _name(
        self, tree: ast.Name, variadic: Input | None = None
    ) -> Wildcard | Bind | SameAs:
        """A name for one operand, or for all those of a `variadic` field."""
        if tree.id == _WILDCARD:
            return Wildcard()
        earlier = self.context.names.get(tree.id)
        if not isinstance(earlier, Variable):
            is_value = variadic is None
            return Bind(self.context.bind(tree.id, is_value, variadic))
        if isinstance(earlier.field, Member):
            message = f"'{tree.id}' stands for a member, not for a value"
            raise self.snippet.error(tree, message)
        return SameAs(earlier)

    def _members(self, call: _Call, is_open: bool) -> dict[str, MemberPattern]:
        node = call.callee.node
        given = {
            member_named(node, keyword, self.snippet).name: keyword.value
            for keyword in call.tree.keywords
        }
        members: dict[str, MemberPattern] = {}
        for member in node.members:
            pattern: MemberPattern = Wildcard()
            tree = given.get(member.name)
            optional = self._form(tree, OPTIONAL)
            if optional:
                tree = _optional_name(optional, self.snippet)
            if tree is None:
                if not (is_open or member.is_required):
                    pattern = Default()
            elif not isinstance(tree, ast.Name) or tree.id in self.context.names:
                self._comparisons.append(
                    _Comparison(members, call.callee, member, tree)
                )
            elif tree.id != _WILDCARD:
                variable = self.context.bind(tree.id, field=member)
                pattern = Bind(variable, is_optional=optional is not None)
            members[member.python_name] = pattern
        return members

    def _equal_to(self, callee: Callee, member: Member, tree: ast.expr) -> EqualTo:
        text, bounds = ast.unparse(tree), None
        if form := self._form(tree, APPROX):
            text = ast.get_source_segment(self.snippet.text, tree) or text
            if not holds_fractions(member):
                owner = f"the member '{member.python_name}' of {callee.node.name}"
                message = f"approx is for floats, but {owner} is {member.type_name}"
                raise self.snippet.error(tree, message)
            tree, bounds = _approx_value(form, self.snippet)
        return EqualTo(self.notation.member_value(callee, member, tree), text, bounds)


def _only_argument(call: ast.Call) -> ast.expr | None:
    if len(call.args) == 1 and not call.keywords:
        return call.args[0]
    return None


def _optional_name(call: ast.Call, snippet: Snippet) -> ast.Name:
    """The `b` of `optional(b)`."""
    name = _only_argument(call)
    if not isinstance(name, ast.Name):
        message = "optional takes one name; for more, list alternatives under 'match'"
        raise snippet.error(call, message)
    return name


def _approx_value(call: ast.Call, snippet: Snippet) -> tuple[ast.expr, Bounds]:
    """The argument of `approx`, and the numbers that round to it."""
    value = _only_argument(call)
    if value is None:
        raise snippet.error(call, "approx takes one number, or one list of numbers")
    return value, _bounds(value, snippet)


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
