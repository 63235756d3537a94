"""Checks the notation for a piece of graph to find."""

from __future__ import annotations

import ast
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from ._check_bodies import Context, Notation
from ._check_calls import (
    APPROX,
    FORMS,
    OPTIONAL,
    approx_value,
    count_text,
    exactly,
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
    Callee,
    Condition,
    Default,
    EqualTo,
    InputPattern,
    Items,
    Literal,
    MemberPattern,
    NodePattern,
    Omitted,
    OperandPattern,
    Pattern,
    Resolved,
    ResultOf,
    SameAs,
    Unlisted,
    Variable,
    Wildcard,
    is_reordered,
    may_be_omitted,
)
from ._named_patterns import Inlining, PatternDraft

# A commutative node or a further part is a loop in generated code, and Python nests at
# most 20 blocks.
_MAX_LOOPS = 16
_WILDCARD = "_"


class _Call(NamedTuple):
    """A node or a named pattern as written, and the names that its results are given."""

    tree: ast.Call
    callee: Callee | PatternDraft
    names: Sequence[str] = ()


class _Member(NamedTuple):
    """A member of a matched node. Its pattern goes into `members`."""

    members: dict[str, MemberPattern]
    callee: Callee
    member: Member

    def set(self, pattern: MemberPattern) -> None:
        self.members[self.member.python_name] = pattern


@dataclass
class Reading:
    """What a match shares with the named patterns that are inlined into it.

    `calls` has each of those with the names that it bound, the inner ones first.
    """

    inlining: Inlining
    new_context: Callable[[], Context]

    def __post_init__(self) -> None:
        self.calls: list[tuple[PatternDraft, Context]] = []
        # What must wait until all names are bound, by the depth of its snippet.
        self.pending: dict[int, deque[Callable[[], None]]] = defaultdict(deque)
        self.loops = 0

    def finish(self) -> list[Condition]:
        """Resolves the members' values, and returns the named patterns' conditions."""
        for depth in sorted(self.pending):
            for resolve in self.pending[depth]:
                resolve()
        return [
            replace(Notation(given, context).condition(), owner=pattern.name)
            for pattern, context in self.calls
            for given in pattern.options.listed("where")
        ]


def check_pattern(reading: Reading, context: Context) -> Pattern:
    """Checks a rule's `match`, and binds its names in `context`."""
    return _PatternChecker(reading.inlining.source, context, reading).whole()


def check_named_pattern(name: str, reading: Reading, context: Context) -> None:
    """Checks an alternative of a named pattern by itself, and binds its names."""
    _PatternChecker(reading.inlining.source, context, reading, (name,)).value(None)


def _without_ellipsis(call: ast.Call) -> ast.Call | None:
    """The call without its last argument, if that is `...`."""
    match call.args:
        case [*arguments, ast.Constant(value=last)] if last is Ellipsis:
            return ast.copy_location(ast.Call(call.func, arguments, []), call)
    return None


def _variable_of(pattern: OperandPattern) -> Variable | None:
    """The variable that holds what `pattern` matches, if there is one."""
    if isinstance(pattern, ResultOf):
        results = pattern.node.results
        return _variable_of(results[pattern.index]) if results else None
    return None if isinstance(pattern, Wildcard) else pattern.variable


class _PatternChecker:
    """Reads one snippet: a match, or a named pattern that `caller` gives `arguments`.

    `within` names the patterns that are being inlined, outermost first.
    """

    def __init__(
        self,
        given: Given,
        context: Context,
        reading: Reading,
        within: tuple[str, ...] = (),
        caller: _PatternChecker | None = None,
    ) -> None:
        self.context, self.reading, self.within = context, reading, within
        self.caller = caller or self
        self.notation = Notation(given, context)
        self.snippet = self.notation.snippet
        # The arguments, and the assigned nodes, that the walk has not met yet.
        self.arguments: dict[str, ast.expr] = {}
        self._unmet: dict[str, _Call] = {}
        assignments, self._last = self.snippet.assignments_and_result()
        for assignment in assignments:
            self._note_assignment(assignment)

    def whole(self) -> Pattern:
        """Reads the snippet as the match of a rule."""
        last = self._last
        if isinstance(last, ast.Tuple) and last.elts:
            pattern = self._several(last.elts)
        else:
            pattern = self._single(last)
        self._refuse_unmet()
        return pattern

    def value(self, field: Input | None) -> OperandPattern:
        """Reads the snippet as a named pattern, which stands in the place of `field`."""
        if isinstance(self._last, ast.Tuple):
            message = "a named pattern stands for one value; list several in a rule"
            raise self.snippet.error(self._last, message)
        pattern = self.read_operand(self._last, field)
        self._refuse_unmet()
        return pattern

    def _refuse_unmet(self) -> None:
        for name, call in self._unmet.items():
            message = f"'{name}' does not lead to the pattern's last node"
            raise self.snippet.error(call.tree, message)

    def _single(self, tree: ast.expr) -> Pattern:
        call = self._call(tree)
        if call and isinstance(call.callee, PatternDraft):
            root, variable = self._part(tree)
            return Pattern((root,), (variable,) if len(root.results) > 1 else ())
        if call and isinstance(call.callee, Callee):
            node = call.callee.node
            if node.results or node.extra_results:
                return Pattern((self._node(call, call.callee),))
        message = "a pattern ends with one node that has a result"
        raise self.snippet.error(tree, message)

    def _several(self, trees: Sequence[ast.expr]) -> Pattern:
        """Reads listed values. Those that no other one reads are the pattern's parts."""
        below = {tree: self._names_below(tree) for tree in trees}
        inner = set[str]().union(*below.values())
        calls = {tree: call for tree in trees if (call := self._call(tree))}
        waiting = [tree for tree, call in calls.items() if inner.isdisjoint(call.names)]
        parts: list[NodePattern] = []
        variables: dict[ast.expr, Variable] = {}
        while waiting := [tree for tree in waiting if self._call(tree)]:
            linked = (t for t in waiting if below[t] & self.context.names.keys())
            tree = next(linked, waiting[0])
            waiting.remove(tree)
            part, variables[tree] = self._part(tree)
            if parts:
                self._check_link(part, tree)
            parts.append(part)
        self._refuse_unmet()
        producers = Pattern(tuple(parts)).producers()
        listed: list[Variable] = []
        for tree in trees:
            variable = variables.get(tree) or self.context.names.get(ast.unparse(tree))
            if not isinstance(variable, Variable) or variable not in producers:
                message = "a pattern can list only the results of its nodes"
                raise self.snippet.error(tree, message)
            if variable in listed:
                raise self.snippet.error(tree, f"'{ast.unparse(tree)}' is listed twice")
            listed.append(variable)
        return Pattern(tuple(parts), tuple(listed))

    def _names_below(self, tree: ast.expr) -> set[str]:
        """The names among the operands of a listed value's node, at any depth."""
        found: set[str] = set()
        pending = list(self._operand_trees(tree))
        for operand in pending:
            if isinstance(operand, ast.Name):
                if operand.id in found or operand.id == _WILDCARD:
                    continue
                found.add(operand.id)
            pending += self._operand_trees(operand)
        return found

    def _operand_trees(self, tree: ast.expr) -> Iterator[ast.expr]:
        if isinstance(tree, ast.List | ast.Tuple):
            yield from tree.elts
        elif call := self._call(tree):
            yield from call.tree.args
            if isinstance(call.callee, PatternDraft):
                yield from (keyword.value for keyword in call.tree.keywords)

    def _part(self, tree: ast.expr) -> tuple[NodePattern, Variable]:
        pattern, variable = self._named(self.read_operand(tree, None), "matched")
        if not isinstance(pattern, ResultOf):
            raise self.snippet.error(tree, "this must be the result of a node")
        return pattern.node, variable

    def _check_link(self, part: NodePattern, tree: ast.expr) -> None:
        if all(repeat.is_optional for repeat, _ in part.shared()):
            message = (
                "this shares no value with the rest of the pattern; give both an input "
                "of the same name, or write two rules"
            )
            raise self.snippet.error(tree, message)
        self._count_loop(tree)

    def _bind(
        self, name: str, is_value: bool = False, field: Input | Member | None = None
    ) -> Variable:
        """Binds a name. That of a named pattern's own variable is kept apart from others."""
        own = name if self.caller is self else self.reading.inlining.free_name(name)
        variable = self.context.names[name] = Variable(own, is_value, field)
        return variable

    def _named(
        self, pattern: OperandPattern, name: str
    ) -> tuple[OperandPattern, Variable]:
        """Returns `pattern` with a variable for what it matches, which may be a new one."""
        if variable := _variable_of(pattern):
            return pattern, variable
        variable = Variable(self.reading.inlining.free_name(name), is_value=True)
        if isinstance(pattern, ResultOf):
            results = list(pattern.node.results or [Wildcard()])
            results[pattern.index] = Bind(variable)
            node = replace(pattern.node, results=tuple(results))
            return replace(pattern, node=node), variable
        if isinstance(pattern, Wildcard):
            return Bind(variable), variable
        return replace(pattern, variable=variable), variable

    def _inlined(
        self, call: _Call, pattern: PatternDraft, field: Input | None
    ) -> OperandPattern:
        within, reading = (*self.within, pattern.name), self.reading
        if pattern.name in self.within:
            cycle = " -> ".join(within[within.index(pattern.name) :])
            message = f"the pattern '{pattern.name}' reaches itself: {cycle}"
            raise self.snippet.error(call.tree, message)
        names = [name for name in call.names if self._unmet.pop(name, None)]
        source, context = reading.inlining.choose(pattern), reading.new_context()
        context.is_shared = True
        inner = _PatternChecker(source, context, reading, within, self)
        inner.arguments = pattern.arguments(call.tree, self.snippet)
        found = inner.value(field)
        reading.calls.append((pattern, context))
        for name in names:
            if name in self.context.names:
                raise self.snippet.error(call.tree, f"'{name}' reads itself")
            found, variable = self._named(found, name)
            self._name_result(name, variable)
        return found

    def _name_result(self, name: str, variable: Variable) -> None:
        """Binds an assigned name. If that is an argument, the caller's name is bound too."""
        self.context.names[name] = variable
        argument, caller = self._take_argument(name), self.caller
        if argument is None:
            return
        is_new = isinstance(argument, ast.Name) and not caller._call(argument)
        if not is_new or ast.unparse(argument) in caller.context.names:
            message = f"the pattern assigns '{name}', so it takes a new name"
            raise caller.snippet.error(argument, message)
        caller._name_result(ast.unparse(argument), variable)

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
        callee = self._callee(tree)
        names = self.snippet.assigned_names(assignment)
        if callee is None or not isinstance(tree, ast.Call):
            raise self.snippet.error(tree, "a pattern can only assign nodes")
        if isinstance(callee, PatternDraft):
            owner, counts = callee.name, exactly(1)
        else:
            owner, counts = callee.node.name, result_counts(callee.node)
        if len(names) not in counts:
            message = f"{owner} has {count_text(counts)}, not {len(names)}"
            raise self.snippet.error(assignment, message)
        for name in dict.fromkeys(names):
            if name in self._unmet:
                raise self.snippet.error(assignment, f"'{name}' is assigned twice")
            if name != _WILDCARD:
                self._unmet[name] = _Call(tree, callee, names)

    def _callee(self, tree: ast.expr) -> Callee | PatternDraft | None:
        patterns = self.reading.inlining.patterns
        match tree:
            case ast.Call(func=ast.Name(id=name)) if name in patterns:
                return patterns[name]
        return self.notation.callee(tree)

    def _call(self, tree: ast.expr) -> _Call | None:
        """The call that `tree` is, or that it names for the first time."""
        if isinstance(tree, ast.Name):
            return self._unmet.get(tree.id)
        if self._form(tree, *FORMS):
            return None
        if isinstance(tree, ast.Call) and (callee := self._callee(tree)):
            return _Call(tree, callee)
        return None

    def _is_single(self, tree: ast.expr) -> bool:
        if self._form(tree, *FORMS):
            return True
        if isinstance(tree, ast.Name) and tree.id in self.arguments:
            return self.caller._is_single(self.arguments[tree.id])
        return self._call(tree) is not None or self.notation.is_single(tree)

    def _node(self, call: _Call, callee: Callee) -> NodePattern:
        node = callee.node
        results = tuple(map(self._result, call.names))
        shortened = _without_ellipsis(call.tree)
        is_open = shortened is not None
        given = operands_by_field(
            node, shortened or call.tree, self.snippet, self._is_single
        )
        members = self._members(call.tree, callee, is_open)
        inputs: dict[str, InputPattern] = {
            field.python_name: Unlisted() for field in node.inputs
        }
        operands: list[tuple[Input, list[ast.expr]]] = []
        for field, tree in given:
            if field.variadic and isinstance(tree, ast.Name):
                inputs[field.python_name] = self._name(tree, field, is_whole=True)
            else:
                operands.append((field, self._written_operands(field, tree)))
        if is_reordered(callee, sum(len(trees) for _, trees in operands)):
            self._count_loop(call.tree)
        for field, trees in operands:
            patterns = tuple(self.read_operand(tree, field) for tree in trees)
            if field.variadic:
                inputs[field.python_name] = Items(patterns)
            else:
                inputs[field.python_name] = patterns[0]
        return NodePattern(callee, results, inputs, members, is_open)

    def _result(self, name: str) -> Bind | Wildcard:
        if self._unmet.pop(name, None) is None:
            return Wildcard()
        variable = self._bind(name, is_value=True)
        self._name_result(name, variable)
        return Bind(variable)

    def _written_operands(self, field: Input, tree: ast.expr) -> list[ast.expr]:
        if not field.variadic:
            return [tree]
        if not isinstance(tree, ast.List | ast.Tuple):
            message = f"the input {field.name} takes a list of patterns, or a name"
            raise self.snippet.error(tree, message)
        return tree.elts

    def _count_loop(self, tree: ast.expr) -> None:
        self.reading.loops += 1
        if self.reading.loops > _MAX_LOOPS:
            limit = f"{_MAX_LOOPS} commutative nodes and further parts"
            raise self.snippet.error(tree, f"a pattern has at most {limit}")

    def read_operand(self, tree: ast.expr, field: Input | None) -> OperandPattern:
        if is_none(tree):
            return Omitted()
        if form := self._form(tree, OPTIONAL):
            return self._optional_operand(form, field)
        if form := self._form(tree, APPROX):
            value, bounds = approx_value(form, self.snippet)
            return Literal(ast.literal_eval(value), bounds)
        if call := self._call(tree):
            if isinstance(call.callee, PatternDraft):
                return self._inlined(call, call.callee, field)
            index = self._result_index(tree, call, call.callee)
            return ResultOf(self._node(call, call.callee), index)
        if isinstance(tree, ast.Name):
            return self._name(tree, field)
        if written := written_value(tree):
            return Literal(written.value)
        message = "expected a node, a name or a number; put other conditions in 'where'"
        raise self.snippet.error(tree, message)

    def _optional_operand(self, form: ast.Call, field: Input | None) -> OperandPattern:
        name = _optional_name(form, self.snippet)
        if field and not may_be_omitted(field):
            message = f"the input {field.name} is never omitted; write just '{name.id}'"
            raise self.snippet.error(form, message)
        if name.id in self._unmet:
            message = f"'{name.id}' is a node of the pattern, which cannot be optional"
            raise self.snippet.error(
                name, f"{message}; list alternatives under 'match'"
            )
        pattern = self._name(name, field)
        if isinstance(pattern, Bind | SameAs):
            return replace(pattern, is_optional=True)
        return pattern

    def _result_index(self, tree: ast.expr, call: _Call, callee: Callee) -> int:
        if isinstance(tree, ast.Name):
            return call.names.index(tree.id)
        node = callee.node
        if 1 not in result_counts(node):
            has = f"{node.name} has {count_text(result_counts(node))}"
            raise self.snippet.error(tree, f"{has}; assign them to names")
        return 0

    def _take_argument(self, name: str) -> ast.expr | None:
        """Returns what the caller gave for `name`, at its first mention, unless that is `_`."""
        argument = self.arguments.pop(name, None)
        if isinstance(argument, ast.Name) and argument.id == _WILDCARD:
            return None
        return argument

    def _argument(
        self, name: str, tree: ast.expr, field: Input | None, is_whole: bool
    ) -> OperandPattern:
        if not is_whole:
            pattern = self.caller.read_operand(tree, field)
        elif isinstance(tree, ast.Name) and not self.caller._is_single(tree):
            pattern = self.caller._name(tree, field, is_whole)
        else:
            message = f"'{name}' stands for a list of inputs, so it takes a name"
            raise self.caller.snippet.error(tree, message)
        pattern, self.context.names[name] = self._named(pattern, name)
        return pattern

    def _name(
        self, tree: ast.Name, field: Input | None, is_whole: bool = False
    ) -> OperandPattern:
        """A name for one operand or, with `is_whole`, for all those of a variadic field."""
        if tree.id == _WILDCARD:
            return Wildcard()
        if argument := self._take_argument(tree.id):
            return self._argument(tree.id, argument, field, is_whole)
        earlier = self.context.names.get(tree.id)
        if not isinstance(earlier, Variable):
            return Bind(self._bind(tree.id, not is_whole, field if is_whole else None))
        if isinstance(earlier.field, Member):
            message = f"'{tree.id}' stands for a member, not for a value"
            raise self.snippet.error(tree, message)
        return SameAs(earlier)

    def _members(
        self, call: ast.Call, callee: Callee, is_open: bool
    ) -> dict[str, MemberPattern]:
        given = {
            member_named(callee.node, keyword, self.snippet).name: keyword.value
            for keyword in call.keywords
        }
        members: dict[str, MemberPattern] = {}
        for member in callee.node.members:
            place = _Member(members, callee, member)
            place.set(Wildcard())
            if member.name in given:
                self.read_member(place, given[member.name])
            elif not (is_open or member.is_required):
                place.set(Default())
        return members

    def read_member(
        self, place: _Member, tree: ast.expr, is_optional: bool = False
    ) -> None:
        if form := self._form(tree, OPTIONAL):
            tree, is_optional = _optional_name(form, self.snippet), True
        if not isinstance(tree, ast.Name) or tree.id in self.context.names:
            self.reading.pending[len(self.within)].append(
                lambda: place.set(self._equal_to(place.callee, place.member, tree))
            )
        elif argument := self._take_argument(tree.id):
            self.caller.read_member(place, argument, is_optional)
            self._name_member(tree.id, place)
        elif tree.id != _WILDCARD:
            place.set(Bind(self._bind(tree.id, field=place.member), is_optional))

    def _name_member(self, name: str, place: _Member) -> None:
        """Lets an argument stand for the caller's variable, or the value that it gave."""

        def resolve() -> None:
            match place.members[place.member.python_name]:
                case Bind(meaning) | EqualTo(meaning):
                    self.context.names[name] = cast(Resolved, meaning)

        self.context.bind(name, field=place.member)
        self.reading.pending[len(self.within)].appendleft(resolve)

    def _equal_to(self, callee: Callee, member: Member, tree: ast.expr) -> EqualTo:
        text, bounds = ast.unparse(tree), None
        if form := self._form(tree, APPROX):
            text = ast.get_source_segment(self.snippet.text, tree) or text
            if not holds_fractions(member):
                owner = f"the member '{member.python_name}' of {callee.node.name}"
                message = f"approx is for floats, but {owner} is {member.type_name}"
                raise self.snippet.error(tree, message)
            tree, bounds = approx_value(form, self.snippet)
        return EqualTo(self.notation.member_value(callee, member, tree), text, bounds)


def _optional_name(call: ast.Call, snippet: Snippet) -> ast.Name:
    """The `b` of `optional(b)`."""
    match call:
        case ast.Call(args=[ast.Name() as name], keywords=[]):
            return name
    message = "optional takes one name; for more, list alternatives under 'match'"
    raise snippet.error(call, message)
