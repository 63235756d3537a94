"""What is tested, a node or a rule's pattern, as steps that read an instance's slots."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from .._rewrite import default_version
from ..defs._internal import Example, Node, Trials
from ..graph import InputDef, MemberDef, NodeDef, ResultDef
from ._clues import Clues, node_clues
from ._packages import Library


@dataclass(frozen=True, eq=False)
class Slot:
    """One choice that an instance makes, for `field`.

    It is a list if it stands for the whole of a variadic field. `literal` is the data
    that a pattern asks for there, and `count` the least number of results.
    """

    name: str
    field: InputDef | MemberDef | ResultDef
    may_be_none: bool
    is_list: bool = False
    literal: object = None
    count: int = 0


class Made(NamedTuple):
    """The result at `place` of an earlier step."""

    step: Step
    place: int


# Where an operand comes from. None is omitted.
Source: TypeAlias = Slot | Made | None


@dataclass(eq=False)
class Step:
    """One node. Its arguments go by the fields' Python names.

    `slots` are those that are drawn with it, and `names` has the variables that stand
    for its results.
    """

    definition: NodeDef
    examples: Sequence[Example]
    operands: dict[str, Source | list[Source]] = field(default_factory=dict)
    members: dict[str, Slot | ast.expr] = field(default_factory=dict)
    results: dict[str, Slot] = field(default_factory=dict)
    slots: list[Slot] = field(default_factory=list)
    names: dict[str, int] = field(default_factory=dict)


@dataclass(eq=False)
class Subject:
    """`steps` end with the node itself, or with the root of the pattern."""

    name: str
    library: Library
    steps: Sequence[Step]
    trials: Trials
    clues: Clues
    opsets: Mapping[str, int]
    is_rule: bool = False

    def __post_init__(self) -> None:
        self.slots = {slot.name: slot for step in self.steps for slot in step.slots}
        # The fields that the graph's versions of the nodes lack.
        self.absent = {
            slot.field
            for step in self.steps
            for slot in step.slots
            if not slot.field.exists_at(self._version(step.definition))
        }

    def goes_without_saying(self, name: str) -> bool:
        """Whether a slot can have only one value, given the others."""
        slot = self.slots[name]
        if slot.literal is None:
            return slot.field in self.absent
        assert isinstance(slot.field, InputDef)
        step = next(step for step in self.steps if slot in step.slots)
        peers = [f for f in step.definition.inputs if f.type_var == slot.field.type_var]
        has_peer = slot.field.type_var is not None and len(peers) > 1
        return has_peer or len(slot.field.elem_kinds) == 1

    def _version(self, definition: NodeDef) -> int:
        domain = definition.domain or ""
        return self.opsets.get(domain) or default_version(domain, definition.dialect)


def open_results(node: Node, definition: NodeDef) -> list[ResultDef]:
    """The result fields whose types, number or presence are up to the caller."""
    pairs = zip(node.results, definition.results, strict=True)
    return [
        field
        for result, field in pairs
        if field.needs_type
        or (result.rule is None and (field.may_be_none or field.variadic))
    ]


def result_slot(name: str, field: ResultDef, count: int = 0) -> Slot:
    """`count` results of the field must exist."""
    may_be_none = field.may_be_none and not field.variadic and not count
    return Slot(name, field, may_be_none, field.variadic, count=count)


def node_subject(node: Node, library: Library) -> Subject:
    """Every field is a slot."""
    definition = library.definition(node)
    trials = library.trials(node)
    step = Step(definition, ())
    for input in definition.inputs:
        may_be_none = input.may_be_none and not input.variadic
        slot = Slot(input.python_name, input, may_be_none, input.variadic)
        step.operands[slot.name] = slot
        step.slots.append(slot)
    for result in open_results(node, definition):
        step.results[result.python_name] = result_slot(result.python_name, result)
    step.slots += step.results.values()
    for member in definition.members:
        slot = Slot(member.python_name, member, member.may_be_none)
        step.members[slot.name] = slot
        step.slots.append(slot)
    clues = node_clues(node.grad_of or node, library)
    return Subject(node.name, library, [step], trials, clues, library.opsets([node]))
