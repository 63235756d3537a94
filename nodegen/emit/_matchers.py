"""Spells a rule as a generator that yields each match with its replacement.

A commutative node with two operands tries both orders. With more, trying every order of
every node would take exponential time. So such a node chooses operands only for the slots
that the pattern constrains. A free name gets its operand when something first reads it.

Each part after the root is a loop over the siblings of what has been matched so far.
"""

from __future__ import annotations

import ast
from collections.abc import Set
from itertools import pairwise
from typing import NamedTuple

from ..defs._internal import (
    Bind,
    Bounds,
    Builtin,
    Condition,
    Default,
    EqualTo,
    Input,
    InputPattern,
    Items,
    Literal,
    Member,
    NodePattern,
    Omitted,
    OperandPattern,
    ResultOf,
    Rule,
    SameAs,
    Unlisted,
    Variable,
    Wildcard,
    is_reordered,
    variables_in,
)
from ._expressions import (
    ABI_MODULE,
    Speller,
    atom,
    call_of,
    class_path,
    guarded,
)

# Python nests at most 20 blocks, and some releases take one for a generator itself.
_MOST_LOOPS = 19

# Orderings have none: with a NaN, `not a < b` differs from `a >= b`.
_OPPOSITES: dict[type[ast.cmpop], ast.cmpop] = {
    ast.Eq: ast.NotEq(),
    ast.In: ast.NotIn(),
    ast.NotIn: ast.In(),
    ast.Is: ast.IsNot(),
    ast.IsNot: ast.Is(),
}


class _Leftovers(NamedTuple):
    """The code for operands that no slot has chosen, and the slots that are left.

    Each of those has a free name, or None for a wildcard.
    """

    code: str
    slots: list[Variable | None]


class _Operand(NamedTuple):
    """The code that reads an operand, and the pattern for it."""

    code: str
    pattern: OperandPattern
    may_be_none: bool


def _negated(condition: ast.expr) -> str:
    match condition:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return ast.unparse(operand)
        case ast.Compare(left, [operator], right) if type(operator) in _OPPOSITES:
            return ast.unparse(ast.Compare(left, [_OPPOSITES[type(operator)]], right))
    return ast.unparse(ast.UnaryOp(ast.Not(), condition))


def _conjuncts(tree: ast.expr) -> list[ast.expr]:
    if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And):
        return tree.values
    return [tree]


def _links(tree: ast.expr) -> list[ast.expr]:
    """Splits a condition at each `and`, and a chain such as `a == b == c` into its pairs."""
    if isinstance(tree, ast.Compare):
        pairs = zip(pairwise([tree.left, *tree.comparators]), tree.ops, strict=True)
        return [ast.Compare(left, [op], [right]) for (left, right), op in pairs]
    parts = _conjuncts(tree)
    return parts if len(parts) == 1 else [x for part in parts for x in _links(part)]


def _within(tree: ast.expr, known: Set[Variable]) -> ast.expr | None:
    """Returns what can be tested of a condition while only `known` are bound."""
    if variables_in(tree) <= known:
        return tree
    match tree:
        case ast.Call(
            Builtin("all"),
            [ast.GeneratorExp(test, [loop]) | ast.ListComp(test, [loop])],
        ) if isinstance(loop.iter, ast.Tuple | ast.List):
            items = [item for item in loop.iter.elts if variables_in(item) <= known]
            if items and variables_in(test, *loop.ifs) <= known:
                fewer = ast.comprehension(loop.target, ast.List(items), loop.ifs, 0)
                return ast.Call(tree.func, [ast.GeneratorExp(test, [fewer])], [])
    return None


def _quoted(condition: Condition) -> str:
    owner = f" of {condition.owner}" if condition.owner else ""
    return _escaped(f"`{condition.text}`{owner}")


def _escaped(text: str) -> str:
    """Escapes text for a reason, which goes through `str.format`."""
    return text.replace("{", "{{").replace("}", "}}")


def _limits(bounds: Bounds) -> str:
    return f"{bounds.low!r}, {bounds.high!r}"


def _why_needed(pattern: OperandPattern) -> str | None:
    """The reason for a miss at an omitted input. None if that is no miss."""
    reason = "{} lacks an input that the pattern has"
    match pattern:
        case Wildcard() | Omitted() | Bind(is_optional=True) | SameAs(is_optional=True):
            return None
        case Bind(variable):
            return f"{reason}; if it may, write `optional({variable.name})`"
    return reason


class Matcher:
    """Writes `lines` that match from the root towards the leaves.

    A commutative node opens a loop. `nodes` has the local name of each node of the pattern,
    the root first.
    """

    def __init__(self, rule: Rule, speller: Speller) -> None:
        self.lines: list[str] = []
        self.nodes: dict[NodePattern, str] = {}
        self._speller = speller
        self._loops = 0
        self._checks = 0
        repeats = (pair for part in rule.pattern.parts for pair in part.repeats())
        self._repeated = {repeat.variable for repeat, _ in repeats}
        self._conditions = rule.conditions
        # The code of the tests that have been made early.
        self._tested: set[str] = set()
        # The members that must have a certain value, and wait for their test.
        self._uncompared: list[tuple[str, Member, EqualTo]] = []
        self._read = variables_in(*rule.expressions())
        self._leftovers: list[_Leftovers] = []
        self._write(rule)

    def _write(self, rule: Rule) -> None:
        root, *siblings = rule.pattern.parts
        self._name_node(root)
        self._node(root)
        for part in siblings:
            self._test_early(self._speller.names.keys())
            self._sibling(part)
        self._compare_members()
        for condition in rule.conditions:
            self._condition(condition)
        self._choose_for(*rule.replacement.expressions())
        for statement in self._speller.statements(rule.replacement):
            self._line(statement)
        result = self._speller.source(rule.replacement.result)
        if listed := [self._speller.names[v] for v in rule.pattern.listed]:
            result = f"attempt.instead_of([{', '.join(listed)}], {result})"
        self._line(f"yield [{', '.join(self.nodes.values())}], {result}")

    def _sibling(self, part: NodePattern) -> None:
        """Opens the loop of a further part, and makes the tests that concern it alone."""
        self._checks += 1
        step, names = self._checks, self._speller.names
        taken = f"[{', '.join(self.nodes.values())}]"
        arguments = [str(step), class_path(part.callee), taken]
        paths = {repeat.variable: path for repeat, path in part.shared()}
        for variable, path in paths.items():
            classes = ", ".join(map(class_path, path[:-1]))
            arguments.append(f"({names[variable]}, [{classes}])")
        self._loop(self._name_node(part), f"attempt.siblings({', '.join(arguments)})")
        self._node(part)
        self._test_early(names.keys() & {*paths, *part.variables()})
        self._line(f"attempt.fits({step})")

    def _test_early(self, known: Set[Variable]) -> None:
        """Makes the tests of `where` that read only `known`, to spare a search.

        One may fail for want of a test that precedes it, so errors are left to its turn.
        """
        self._compare_members(known)
        start, known, bound = len(self.lines), set(known), dict(self._speller.names)
        for condition in self._conditions:
            if condition.variable and variables_in(condition.tree) <= known:
                self._naming(condition.variable, condition)
                known.add(condition.variable)
            for part in [] if condition.variable else _links(condition.tree):
                test = _within(part, known)
                if test and (code := self._speller.source(test)) not in self._tested:
                    self._tested.add(code)
                    self._test(test, condition)
        self._speller.names = bound
        if tests := self.lines[start:]:
            del self.lines[start:]
            self._line("try:")
            self.lines += [f"    {line}" for line in tests]
            self._line("except Exception:")
            self._line("    pass")

    def _line(self, line: str) -> None:
        self.lines.append("    " * self._loops + line)

    def _loop(self, targets: str, iterable: str) -> None:
        self._line(f"for {targets} in {iterable}:")
        self._loops += 1

    def _miss_if(self, failure: str, reason: str, subject: str | None = None) -> None:
        """Notes how far the match got, and tries the next way. `subject` fills a `{}`."""
        self._checks += 1
        arguments = [str(self._checks), repr(reason)]
        if subject is not None:
            arguments.append(subject)
        self._line(f"if {failure}:")
        self._line(f"    attempt.miss({', '.join(arguments)})")
        self._line("    continue" if self._loops else "    return")

    def _bind(self, variable: Variable, code: str) -> None:
        self._line(f"{self._speller.declare(variable)} = {code}")

    def _name_node(self, pattern: NodePattern) -> str:
        self.nodes[pattern] = self._speller.new_local(pattern.callee.node.kind.lower())
        return self.nodes[pattern]

    def _node(self, pattern: NodePattern) -> None:
        node = self.nodes[pattern]
        self._results(pattern, node)
        self._members(pattern, node)
        for field in pattern.callee.node.inputs:
            self._whole_input(pattern, field, pattern.inputs[field.python_name])
        operands = []
        for slot in pattern.slots():
            code = f"{node}.{slot.field.python_name}"
            if slot.item is not None:
                code += f"[{slot.item}]"
            operands.append(_Operand(code, slot.pattern, slot.may_be_none))
        if is_reordered(pattern.callee, len(operands)):
            operands = self._reordered(node, operands)
        for operand in operands:
            self._operand(operand, node)

    def _results(self, pattern: NodePattern, node: str) -> None:
        count = len(pattern.results)
        if count > 1:
            failure = f"not len(results_of({node})) >= {count}"
            self._miss_if(failure, "{} has too few results", node)
        for index, result in enumerate(pattern.results):
            if isinstance(result, Bind):
                self._bind(result.variable, f"{node}.results[{index}]")

    def _members(self, pattern: NodePattern, node: str) -> None:
        members = pattern.callee.node.members
        for member in members:
            match pattern.members[member.python_name]:
                case Bind() as bind:
                    self._bind_member(bind, member, node)
                case EqualTo() as wanted:
                    self._uncompared.append((node, member, wanted))
        for member in members:
            name = member.python_name
            if isinstance(pattern.members[name], Default):
                test = (
                    f"{ABI_MODULE}.means_default" if member.implied else "has_default"
                )
                reason = f"{{}} sets {name}, which the pattern leaves at its default"
                self._miss_if(f"not {test}({node}, {name!r})", reason, node)

    def _bind_member(self, bind: Bind, member: Member, node: str) -> None:
        name = member.python_name
        if bind.is_optional and member.implied:
            failure = f"not {ABI_MODULE}.knows_member({node}, {name!r})"
            reason = f"{{}} omits {name}, and the value that this implies is not known"
            self._miss_if(failure, reason, node)
            self._bind(bind.variable, f"{node}._effective_{name}()")
            return
        self._bind(bind.variable, f"{node}.{name}")
        if member.may_be_none:
            self._note_omission(bind.variable, node, name if member.implied else None)

    def _note_omission(
        self, variable: Variable, node: str, implied: str | None
    ) -> None:
        """Records an omission, so that a failing rule's error can say why a name was None."""
        if variable in self._read:
            self._line(f"if {self._speller.names[variable]} is None:")
            self._line(f"    attempt.omitted({variable.name!r}, {node}, {implied!r})")

    def _compare_members(self, known: Set[Variable] | None = None) -> None:
        """Tests the members that wait: all, or those whose values read only `known`."""
        waiting, self._uncompared = self._uncompared, []
        for node, member, wanted in waiting:
            name = member.python_name
            if known is not None and not variables_in(wanted.value) <= known:
                self._uncompared.append((node, member, wanted))
                continue
            self._choose_for(wanted.value)
            test, value = "member_is", self._speller.source(wanted.value)
            if wanted.bounds is not None:
                test, value = f"{ABI_MODULE}.member_is_between", _limits(wanted.bounds)
            elif member.implied:
                test = f"{ABI_MODULE}.member_means"
            reason = f"{name} of {{}} is not {_escaped(wanted.text)}"
            self._miss_if(f"not {test}({node}, {name!r}, {value})", reason, node)

    def _whole_input(
        self, owner: NodePattern, field: Input, pattern: InputPattern
    ) -> None:
        """Tests what holds for an input field as a whole, and not for one operand."""
        node, name = self.nodes[owner], field.python_name
        code = f"{node}.{name}"
        match pattern:
            case Unlisted() if not owner.is_open:
                self._miss_if(code, f"{{}} also has the input {name}", node)
            case Items(items):
                reason = f"{{}} does not have {len(items)} {name}"
                self._miss_if(f"len({code}) != {len(items)}", reason, node)
            case Bind() | SameAs() if field.variadic:
                self._name(code, pattern, node)

    def _reordered(self, node: str, operands: list[_Operand]) -> list[_Operand]:
        """Opens the loop of a commutative node. Gives the operands that it chooses."""
        may_be_none = any(operand.may_be_none for operand in operands)
        codes = f"({', '.join(operand.code for operand in operands)})"
        is_binary = len(operands) == 2
        chosen: dict[int, _Operand] = {}
        free: list[Variable | None] = []
        for place, (_, pattern, _) in enumerate(operands):
            if is_binary or self._constrains(pattern, may_be_none):
                name = self._speller.new_local(f"{node}_{place}")
                chosen[place] = _Operand(name, pattern, may_be_none)
            elif isinstance(pattern, Bind):
                free.append(pattern.variable)
            else:
                free.append(None)
        names = [operand.code for operand in chosen.values()]
        if is_binary:
            self._loop(", ".join(names), f"permutations({codes})")
        elif chosen:
            targets = self._targets(names, free)
            self._loop(targets, f"attempt.orders({codes}, {tuple(chosen)})")
        else:
            self._leftovers.append(_Leftovers(codes, free))
        return list(chosen.values())

    def _constrains(self, pattern: OperandPattern, may_be_none: bool) -> bool:
        """Whether the pattern itself may fail for the operand that this slot gets."""
        if isinstance(pattern, Bind):
            return may_be_none or pattern.variable in self._repeated
        return not isinstance(pattern, Wildcard)

    def _targets(self, names: list[str], free: list[Variable | None]) -> str:
        """Spells a loop's targets: `names`, and the leftovers for the `free` slots."""
        if not free:
            return ", ".join(names)
        rest = self._speller.new_local("rest")
        self._leftovers.append(_Leftovers(rest, free))
        return ", ".join([*names, f"*{rest}"])

    def _choose_for(self, *trees: ast.expr) -> None:
        """Gives operands to the free names that `trees` read, in at most one loop."""
        wanted = variables_in(*trees)
        if self._loops == _MOST_LOOPS - 1:
            # No later loop can be opened.
            wanted = self._read
        waiting, self._leftovers = self._leftovers, []
        targets, choices = [], []
        for code, slots in waiting:
            chosen = {i: v for i, v in enumerate(slots) if v and v in wanted}
            if not chosen:
                self._leftovers.append(_Leftovers(code, slots))
            elif len(slots) == 1:
                self._bind(chosen[0], f"{code}[0]")
            else:
                names = list(map(self._speller.declare, chosen.values()))
                free = [v for i, v in enumerate(slots) if i not in chosen]
                targets.append(self._targets(names, free))
                choices.append(f"{code}, {tuple(chosen)}")
        if len(choices) == 1:
            self._loop(targets[0], f"attempt.orders({choices[0]})")
        elif choices:
            arguments = ", ".join(f"({choice})" for choice in choices)
            joint_targets = ", ".join(f"({target})" for target in targets)
            self._loop(joint_targets, f"attempt.joint_orders({arguments})")

    def _operand(self, operand: _Operand, node: str) -> None:
        code, pattern, may_be_none = operand
        if may_be_none and (reason := _why_needed(pattern)):
            self._miss_if(f"not {code}", reason, node)
        if isinstance(pattern, Omitted | Literal) and pattern.variable:
            self._bind(pattern.variable, code)
        match pattern:
            case Omitted():
                self._miss_if(code, "{} has an input that the pattern omits", node)
            case Bind() | SameAs():
                self._name(code, pattern, node)
            case Literal(value, None):
                reason = f"{{}} is not the constant {value}"
                self._miss_if(f"not is_literal({code}, {value!r})", reason, code)
            case Literal(bounds=Bounds(low, high) as bounds):
                failure = f"not {ABI_MODULE}.is_between({code}, {_limits(bounds)})"
                self._miss_if(
                    failure, f"{{}} is not a constant from {low} to {high}", code
                )
            case ResultOf():
                self._producer(code, pattern)
                self._node(pattern.node)

    def _name(self, code: str, pattern: Bind | SameAs, node: str) -> None:
        variable = pattern.variable
        if isinstance(pattern, Bind):
            self._bind(variable, code)
            if pattern.is_optional:
                self._note_omission(variable, node, None)
            return
        reason = f"{{}} does not read the same {variable.name}"
        self._miss_if(f"{code} != {self._speller.names[variable]}", reason, node)

    def _producer(self, code: str, pattern: ResultOf) -> None:
        node = self._name_node(pattern.node)
        callee = pattern.node.callee
        self._line(f"{node} = {code}.node")
        wanted = f"a {callee.node.stem}"
        if pattern.index:
            wanted = f"result {pattern.index} of {wanted}"
        is_class = f"isinstance({node}, {class_path(callee)})"
        failure = f"not ({is_class} and {code}.index == {pattern.index})"
        self._miss_if(failure, f"{{}} is not {wanted}", node)

    def _naming(self, variable: Variable, condition: Condition) -> None:
        self._choose_for(condition.tree)
        value, may_stop = guarded(self._speller.python(condition.tree))
        code, reason = ast.unparse(value), f"{_quoted(condition)} gives None"
        if may_stop:
            code = f"{ABI_MODULE}.if_known(lambda: {code})"
            reason += ", or needs a type that is not known"
        self._bind(variable, code)
        self._miss_if(f"{self._speller.names[variable]} is None", reason)

    def _condition(self, condition: Condition) -> None:
        if condition.variable is not None:
            self._naming(condition.variable, condition)
            return
        # One check for each side of an `and`, so that type checkers narrow by each.
        for part in _conjuncts(condition.tree):
            self._choose_for(part)
            self._test(part, condition)

    def _test(self, tree: ast.expr, condition: Condition) -> None:
        test, may_stop = guarded(self._speller.python(tree))
        reason = f"{_quoted(condition)} does not hold"
        if may_stop:
            test = call_of("holds", atom(f"lambda: {ast.unparse(test)}"))
            reason += ", or needs a type that is not known"
        self._miss_if(_negated(test), reason)
