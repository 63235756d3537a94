"""Lists the changes that are few, and counts by operator those that are many."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto

from ._changes import Change, Verb
from ._items import Role

_MOST_LISTED = 8
_SIGNS = {Verb.REMOVED: "-", Verb.ADDED: "+", Verb.CHANGED: "~", Verb.REWIRED: "~"}
_INTERFACE = (Role.SETTING, Role.INPUT, Role.OUTPUT)


class _Topic(IntEnum):
    """Each is listed or counted by itself, so a fusion does not bury a changed member."""

    INTERFACE = auto()
    FUNCTIONS = auto()
    NODES = auto()
    CONSTANTS = auto()
    MEMBERS = auto()
    WEIGHTS = auto()
    OPERANDS = auto()
    CONSEQUENCES = auto()


def _topic(change: Change) -> _Topic:
    is_constant = change.role is Role.CONSTANT
    if change.verb is Verb.REWIRED:
        return _Topic.CONSEQUENCES if change.follows else _Topic.OPERANDS
    if change.role in _INTERFACE:
        return _Topic.INTERFACE
    if change.role is Role.FUNCTION:
        return _Topic.FUNCTIONS
    if change.verb is Verb.CHANGED:
        return _Topic.WEIGHTS if is_constant else _Topic.MEMBERS
    return _Topic.CONSTANTS if is_constant else _Topic.NODES


def _line(change: Change) -> str:
    return f"{_SIGNS[change.verb]} {change.text()}"


def _amount(count: int, role: Role, kind: str) -> str:
    is_plural = count > 1 and role is not Role.NODE
    return f"{count} {kind}{'s' if is_plural else ''}"


def _summary(changes: Sequence[Change]) -> str:
    clauses = []
    for verb in Verb:
        counts = Counter((c.role, c.kind) for c in changes if c.verb is verb)
        amounts = [_amount(count, *what) for what, count in counts.most_common()]
        if amounts:
            clauses.append(f"{', '.join(amounts)} {verb}")
    return "; ".join(clauses)


def report_lines(changes: Sequence[Change], lists_all: bool = False) -> Iterator[str]:
    """At least one line, if there is any change."""
    topics = defaultdict(list)
    for change in changes:
        topics[_topic(change)].append(change)
    is_counted = False
    for topic, group in sorted(topics.items()):
        if topic is _Topic.CONSEQUENCES and is_counted:
            continue
        if lists_all or len(group) <= _MOST_LISTED:
            yield from map(_line, group)
        else:
            is_counted = True
            yield _summary(group)
