"""Turns the checked tree of a rule's pattern into steps and slots."""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Iterator
from itertools import count

from ..defs._internal import (
    Bind,
    Default,
    EqualTo,
    Example,
    InputPattern,
    Items,
    Literal,
    NodePattern,
    Omitted,
    ResultOf,
    Rule,
    SameAs,
    Trials,
    Unlisted,
    Variable,
    Wildcard,
    callees_in,
    variables_in,
)
from ..graph import InputDef, MemberDef
from ._clues import rule_clues
from ._packages import Library
from ._subjects import Made, Slot, Source, Step, Subject, open_results, result_slot


def _variable_names(root: NodePattern) -> Iterator[str]:
    for node in root.walk():
        patterns = [*node.results, *node.inputs.values(), *node.members.values()]
        patterns += [slot.pattern for slot in node.slots()]
        yield from (p.variable.name for p in patterns if isinstance(p, Bind))


class _Planner:
    """Reads a pattern in the order in which it binds its names."""

    def __init__(self, root: NodePattern, library: Library) -> None:
        self.library = library
        self.steps: list[Step] = []
        self._bound: dict[Variable, Slot | Made] = {}
        self._taken = set(_variable_names(root))
        self._step(root)
        self._share_out_slots()

    def _free_name(self, field: str) -> str:
        """What the pattern does not name goes by its field's name, numbered if taken."""
        numbered = (f"{field}_{number}" for number in count(2))
        name = field
        while name in self._taken:
            name = next(numbered)
        self._taken.add(name)
        return name

    def _step(self, pattern: NodePattern) -> Step:
        node = pattern.callee.node
        step = Step(self.library.definition(node), self.library.trials(node).examples)
        self._add_results(step, pattern)
        for member in step.definition.members:
            self._add_member(step, member, pattern)
        # A variadic input that has one name is bound ahead of the operands.
        inputs = sorted(
            step.definition.inputs,
            key=lambda f: not f.variadic
            or isinstance(pattern.inputs[f.python_name], Items),
        )
        operands = {f.python_name: self._input(f, pattern) for f in inputs}
        for field in step.definition.inputs:
            step.operands[field.python_name] = operands[field.python_name]
        self.steps.append(step)
        return step

    def _add_results(self, step: Step, pattern: NodePattern) -> None:
        for place, result in enumerate(pattern.results):
            if isinstance(result, Bind):
                self._bound[result.variable] = Made(step, place)
                step.names[result.variable.name] = place
        for field in open_results(pattern.callee.node, step.definition):
            needed = max(len(pattern.results), 1) - step.definition.results.index(field)
            name = self._free_name(field.python_name)
            step.results[field.python_name] = result_slot(name, field, max(needed, 0))

    def _add_member(self, step: Step, field: MemberDef, node: NodePattern) -> None:
        name = field.python_name
        match node.members[name]:
            case Default():
                pass
            case Wildcard():
                step.members[name] = Slot(
                    self._free_name(name), field, field.may_be_none
                )
            case Bind(variable):
                slot = Slot(variable.name, field, field.may_be_none)
                step.members[name] = self._bound[variable] = slot
            case EqualTo(value):
                step.members[name] = value

    def _input(self, field: InputDef, node: NodePattern) -> Source | list[Source]:
        pattern = node.inputs[field.python_name]
        if isinstance(pattern, Items):
            return [self._operand(field, item, False) for item in pattern.items]
        if isinstance(pattern, Unlisted):
            if not node.is_open:
                return [] if field.variadic else None
            pattern = Wildcard()
        return self._operand(field, pattern, field.variadic)

    def _operand(self, field: InputDef, pattern: InputPattern, is_list: bool) -> Source:
        match pattern:
            case Omitted():
                return None
            case ResultOf(node, place):
                return Made(self._step(node), place)
            case SameAs(variable):
                return self._bound[variable]
            case Bind(variable, is_optional):
                slot = Slot(variable.name, field, is_optional, is_list)
                self._bound[variable] = slot
                return slot
            case Literal(data):
                name = self._free_name(field.python_name)
                return Slot(name, field, False, literal=data)
            case Wildcard():
                may_be_none = field.may_be_none and not field.variadic
                name = self._free_name(field.python_name)
                return Slot(name, field, may_be_none, is_list)
        raise NotImplementedError(f"no instance can be drawn for {pattern}")

    def _read_by(self, step: Step) -> Iterator[object]:
        for operand in step.operands.values():
            yield from operand if isinstance(operand, list) else [operand]
        yield from step.results.values()
        for member in step.members.values():
            if isinstance(member, ast.expr):
                variables = sorted(variables_in(member), key=lambda v: v.name)
                yield from map(self._bound.get, variables)
            else:
                yield member

    def _share_out_slots(self) -> None:
        """Each slot is drawn with the first step that reads it."""
        drawn = set()
        for step in self.steps:
            for source in self._read_by(step):
                if isinstance(source, Slot) and source not in drawn:
                    drawn.add(source)
                    step.slots.append(source)


def _slot_names(rule: Rule, library: Library) -> set[str]:
    steps = _Planner(rule.pattern, library).steps
    return {slot.name for step in steps for slot in step.slots}


def _own_trials(rule: Rule, library: Library) -> Trials:
    """Without what the examples choose for another alternative."""
    whole = next(r for r in library.dialect.rewrites.rules if r.name == rule.name)
    foreign = {n for form in whole.alternatives for n in _slot_names(form, library)}
    foreign -= _slot_names(rule, library)
    examples = tuple(
        Example(position, {k: v for k, v in values.items() if k not in foreign})
        for position, values in rule.trials.examples
    )
    return dataclasses.replace(rule.trials, examples=examples)


def rule_subject(rule: Rule, library: Library) -> Subject:
    """The pattern's variables, wildcards and literals are slots."""
    steps, trials = _Planner(rule.pattern, library).steps, _own_trials(rule, library)
    nodes = [pattern.callee.node for pattern in rule.pattern.walk()]
    nodes += [callee.node for callee in callees_in(*rule.expressions())]
    clues, opsets = rule_clues(rule, library), library.opsets(nodes)
    return Subject(rule.name, library, steps, trials, clues, opsets, is_rule=True)
