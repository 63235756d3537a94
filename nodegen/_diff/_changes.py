"""Compares two models, item by item."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from ..graph import (
    Function,
    NodeValue,
    OpaqueNode,
    SaveNode,
    Storage,
    Type,
    UnknownType,
)
from ..graph._internal import declared_type, result_field_at, types_agree
from . import _texts as texts
from ._details import Details, change_text
from ._formats import format_of
from ._items import PLACE, Flattened, Item, Role
from ._matching import match


class Verb(StrEnum):
    """What happened to an item."""

    REMOVED = "removed"
    ADDED = "added"
    CHANGED = "changed"
    REWIRED = "rewired"


class Change(NamedTuple):
    """`kind` is what a summary counts it as, and `text` makes its own line.

    `follows` marks a rewiring that only takes in, or goes around, an added or removed item.
    """

    verb: Verb
    role: Role
    kind: str
    text: Callable[[], str]
    follows: bool = False
    item: Item | None = None


def _change(
    verb: Verb, item: Item, text: Callable[[], str], follows: bool = False
) -> Change:
    return Change(verb, item.role, texts.kind(item), text, follows, item)


def _differing(old: Details, new: Details) -> list[str]:
    return [
        name
        for name in old | new
        if name not in old or name not in new or old[name].key != new[name].key
    ]


def _unpaired(model: Flattened, verb: Verb) -> Iterator[Change]:
    """A body that comes or goes with its node is not listed apart from it."""
    for item in model.items:
        if item.partner is not None or item.role is Role.BODY:
            continue
        if PLACE not in item.operands or item.operands[PLACE][0].partner is not None:
            yield _change(verb, item, partial(texts.statement, item))


def _rewired_slots(old: Item, new: Item) -> list[str]:
    expected = {slot: (s.partner, index) for slot, (s, index) in old.operands.items()}
    slots = old.operands | new.operands
    return [slot for slot in slots if expected.get(slot) != new.operands.get(slot)]


def _follows(old: Item, new: Item, slot: str) -> bool:
    edges = [item.operands[slot] for item in (old, new) if slot in item.operands]
    return any(source.partner is None for source, _ in edges)


def _own_values(item: Item) -> Sequence[NodeValue | None]:
    """Those whose types are not among its details."""
    if item.role in (Role.NODE, Role.PARAMETER):
        return item.node.results
    if item.role is Role.RESULT and isinstance(item.node, SaveNode):
        return [item.node.output]
    return ()


def _contradicts(old: NodeValue, new: NodeValue) -> bool:
    """A file may state more or less of a type, unless the node depends on it."""
    before, after = declared_type(old), declared_type(new)
    if before == after or UnknownType in (type(before), type(after)):
        return False
    is_needed = result_field_at(old.node, old.index).needs_type
    return not types_agree(before, after) or (
        is_needed and not isinstance(old.node, Storage)
    )


def _operand_types(item: Item) -> list[Type | None]:
    values = [item.node.input] if isinstance(item.node, SaveNode) else item.node.inputs
    return [None if value is None else value.type for value in values]


def _retyped(old: Item, new: Item) -> Iterator[Change]:
    """For items that are the same otherwise. It skips a type that follows the operands'."""
    for ours, theirs in zip(_own_values(old), _own_values(new), strict=True):
        if ours is None or theirs is None or not _contradicts(ours, theirs):
            continue
        if _operand_types(old) == _operand_types(new):
            yield _change(Verb.CHANGED, old, partial(texts.retyped, old, ours, theirs))
        return


def _compared(old: Item, new: Item) -> Iterator[Change]:
    if old.label != new.label:
        names = _differing(old.details, new.details)
        yield _change(Verb.CHANGED, old, partial(texts.changed, old, new, names))
    if slots := _rewired_slots(old, new):
        follows = all(_follows(old, new, slot) for slot in slots)
        text = partial(texts.rewired, old, new, slots)
        yield _change(Verb.REWIRED, old, text, follows)
    elif old.label == new.label:
        yield from _retyped(old, new)


def _reordered(old: list[Item], new: list[Item]) -> Iterator[Change]:
    """One change if the inputs, or the outputs, that both have are in another order."""
    expected = [item.partner for item in old if item.partner is not None]
    if expected != [item for item in new if item.partner is not None]:
        yield _change(Verb.CHANGED, old[0], partial(texts.reordered, old, new))


def _item_changes(old: Flattened, new: Flattened) -> list[Change]:
    found = [*_unpaired(old, Verb.REMOVED), *_unpaired(new, Verb.ADDED)]
    for item in old.items:
        if item.partner is not None:
            found += _compared(item, item.partner)
    return found


def _holders(item: Item | None) -> list[Item]:
    """The nodes or the function in whose bodies the item lies, inside out."""
    holders = []
    while item is not None and PLACE in item.operands:
        body, _ = item.operands[PLACE]
        item = next(user for slot, user in body.users if slot != PLACE)
        holders.append(item)
    return holders


def _without_echoes(found: list[Change]) -> list[Change]:
    """A file has the body of a node such as a group twice: again in its expansion."""
    operators = set()
    for change in found:
        for holder in _holders(change.item):
            if not isinstance(holder.node, OpaqueNode):
                operators.add(
                    (holder.node.definition.domain, holder.node.definition.op)
                )

    def is_echo(change: Change) -> bool:
        functions = [h.node for h in _holders(change.item) if h.role is Role.FUNCTION]
        return any(
            isinstance(node, OpaqueNode) and (node.domain, node.op) in operators
            for node in functions
        )

    return [change for change in found if not is_echo(change)]


def changes(a: Function, b: Function) -> list[Change]:
    """What makes `b` differ from `a`. Raises GraphError if a weight cannot be read."""
    formats = format_of(a), format_of(b)
    old, new = Flattened(a, formats[0]), Flattened(b, formats[1])
    match(old, new)
    before, after = (format.settings() for format in formats)
    found = [*_reordered(old.inputs, new.inputs), *_reordered(old.outputs, new.outputs)]
    found += _without_echoes(_item_changes(old, new))
    names = _differing(before, after)
    # Saving raises it to what an edit needs, which is no change of its own.
    if found or len(names) > 1:
        names = [name for name in names if name != "IR version"]
    settings = []
    for name in names:
        text = partial(change_text, name, before.get(name), after.get(name))
        settings.append(Change(Verb.CHANGED, Role.SETTING, Role.SETTING, text))
    return settings + found
