"""Lists what differs between two models whose items are paired, and words the report."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum, StrEnum, auto
from functools import partial
from typing import NamedTuple

import numpy

from ..graph import (
    Function,
    NodeValue,
    OpaqueNode,
    SaveNode,
    Storage,
    Type,
    UnknownType,
)
from ..graph._internal import Payload, kind_text, name_text, numbers_text, value_text
from ..graph.queries import (
    byte_size,
    declared_type,
    dtype_of,
    result_field_at,
    types_agree,
)
from ._items import AFTER, PLACE, WEIGHTS, Detail, Details, Flattened, Item, Role
from ._matching import match

_MOST_LISTED = 8
_MOST_PARTS = 4
_LONGEST_STATEMENT = 240
_INTERFACE = (Role.SETTING, Role.INPUT, Role.OUTPUT)


class Verb(StrEnum):
    """What happened to an item."""

    REMOVED = "removed"
    ADDED = "added"
    CHANGED = "changed"
    REWIRED = "rewired"


_SIGNS = {Verb.REMOVED: "-", Verb.ADDED: "+", Verb.CHANGED: "~", Verb.REWIRED: "~"}


class Change(NamedTuple):
    """One difference. `kind` is what a summary counts it as, and `text` makes its own line.

    `follows` marks a rewiring that only takes in, or goes around, an added or removed item.
    """

    verb: Verb
    role: Role
    kind: str
    text: Callable[[], str]
    follows: bool = False
    item: Item | None = None


def changes(a: Function, b: Function) -> list[Change]:
    """Returns what makes `b` differ from `a`. Raises GraphError if a weight cannot be read."""
    old, new = Flattened(a), Flattened(b)
    match(old, new)
    before, after = old.format.settings(), new.format.settings()
    found = [*_reordered(old.inputs, new.inputs), *_reordered(old.outputs, new.outputs)]
    found += _without_repeats(_item_changes(old, new))
    names = _differing(before, after)
    # Saving raises it to what an edit needs, which is no change of its own.
    if found or len(names) > 1:
        names = [name for name in names if name != "IR version"]
    settings = []
    for name in names:
        text = partial(_change_text, name, before.get(name), after.get(name))
        settings.append(Change(Verb.CHANGED, Role.SETTING, Role.SETTING, text))
    return settings + found


def _change(
    verb: Verb, item: Item, text: Callable[[], str], follows: bool = False
) -> Change:
    return Change(verb, item.role, _kind(item), text, follows, item)


def _differing(old: Details, new: Details) -> list[str]:
    return [
        name
        for name in old | new
        if name not in old or name not in new or old[name].key != new[name].key
    ]


def _unpaired(model: Flattened, verb: Verb) -> Iterator[Change]:
    """Yields the items that only this model has. A body is not listed apart from its node."""
    for item in model.items:
        if item.partner is not None or item.role is Role.BODY:
            continue
        if PLACE not in item.operands or item.operands[PLACE][0].partner is not None:
            yield _change(verb, item, partial(_statement_text, item))


def _rewired_slots(old: Item, new: Item) -> list[str]:
    expected = {slot: (s.partner, index) for slot, (s, index) in old.operands.items()}
    slots = old.operands | new.operands
    return [slot for slot in slots if expected.get(slot) != new.operands.get(slot)]


def _follows(old: Item, new: Item, slot: str) -> bool:
    edges = [item.operands[slot] for item in (old, new) if slot in item.operands]
    return any(source.partner is None for source, _ in edges)


def _own_values(item: Item) -> Sequence[NodeValue | None]:
    """Returns the values whose types are not among the item's details."""
    if item.role in (Role.NODE, Role.PARAMETER):
        return item.node.results
    if item.role is Role.RESULT and isinstance(item.node, SaveNode):
        return [item.node.output]
    return ()


def _contradicts(old: NodeValue, new: NodeValue) -> bool:
    """Whether two declared types conflict, or differ where the node depends on them."""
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
    """Yields a change of type between otherwise equal items, unless it follows the operands."""
    for ours, theirs in zip(_own_values(old), _own_values(new), strict=True):
        if ours is None or theirs is None or not _contradicts(ours, theirs):
            continue
        if _operand_types(old) == _operand_types(new):
            yield _change(Verb.CHANGED, old, partial(_retyped_text, old, ours, theirs))
        return


def _compared(old: Item, new: Item) -> Iterator[Change]:
    if old.label != new.label:
        names = _differing(old.details, new.details)
        yield _change(Verb.CHANGED, old, partial(_changed_text, old, new, names))
    if slots := _rewired_slots(old, new):
        follows = all(_follows(old, new, slot) for slot in slots)
        text = partial(_rewired_text, old, new, slots)
        yield _change(Verb.REWIRED, old, text, follows)
    elif old.label == new.label:
        yield from _retyped(old, new)


def _reordered(old: list[Item], new: list[Item]) -> Iterator[Change]:
    """Yields a change if the inputs, or the outputs, that both have are in another order."""
    expected = [item.partner for item in old if item.partner is not None]
    if expected != [item for item in new if item.partner is not None]:
        yield _change(Verb.CHANGED, old[0], partial(_reordered_text, old, new))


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


def _without_repeats(found: list[Change]) -> list[Change]:
    """Drops the changes that a local function repeats from the body of its node."""
    operators = set()
    for change in found:
        for holder in _holders(change.item):
            if not isinstance(holder.node, OpaqueNode):
                operators.add(
                    (holder.node.definition.domain, holder.node.definition.op)
                )

    def is_repeat(change: Change) -> bool:
        functions = [h.node for h in _holders(change.item) if h.role is Role.FUNCTION]
        return any(
            isinstance(node, OpaqueNode) and (node.domain, node.op) in operators
            for node in functions
        )

    return [change for change in found if not is_repeat(change)]


def _kind(item: Item) -> str:
    """Returns the item's operator, or else its role."""
    if item.role is Role.NODE:
        return kind_text(item.node)
    return item.role


def _name(item: Item) -> str:
    node = item.node
    if item.role is Role.FUNCTION:
        return kind_text(node)
    if item.role in (Role.PARAMETER, Role.RESULT):
        return str(item.details["position"].value)
    if isinstance(node, SaveNode):
        return name_text(node.placeholder.name)
    # Many nodes have no name in their file, and a result always has one.
    first = next(filter(None, node.results), None)
    if item.role is Role.NODE and first is not None:
        return value_text(first)
    return name_text(node.name)


def _body(scope: Item) -> str:
    owner = next(user for slot, user in scope.users if slot != PLACE)
    if owner.role is Role.FUNCTION:
        return _title(owner)
    return f"{name_text(str(scope.details['member'].value))} of {_title(owner)}"


def _place(item: Item) -> str:
    if PLACE not in item.operands:
        return ""
    return f" in {_body(item.operands[PLACE][0])}"


def _title(item: Item) -> str:
    if item.role is Role.BODY:
        return _body(item)
    return f"{_kind(item)} {_name(item)}{_place(item)}"


def _joined(parts: Sequence[str], separator: str = "; ") -> str:
    shown = list(parts[:_MOST_PARTS])
    if len(parts) > _MOST_PARTS:
        shown.append(f"and {len(parts) - _MOST_PARTS} more")
    return separator.join(shown)


def _statement_text(item: Item) -> str:
    """Describes an item that only one model has."""
    if item.role is Role.NODE:
        text = repr(item.node).removesuffix(f"  # {name_text(item.node.name)}")
        if len(text) > _LONGEST_STATEMENT:
            text = text[:_LONGEST_STATEMENT] + "..."
        return text + _place(item)
    if item.role is Role.CONSTANT:
        return f"{_title(item)}: {value_text(item.details[WEIGHTS].value)}"
    if "type" in item.details and item.role is not Role.FUNCTION:
        return f"{_title(item)}: {item.details['type'].value}"
    return _title(item)


def _changed_text(old: Item, new: Item, names: Sequence[str]) -> str:
    """Says how the details of these names changed."""
    parts = [_change_text(n, old.details.get(n), new.details.get(n)) for n in names]
    return f"{_title(old)}: {'; '.join(parts)}"


def _retyped_text(item: Item, old: NodeValue, new: NodeValue) -> str:
    """Says that a result has another type, for no other reason."""
    return f"{_title(item)}: type: {declared_type(old)} -> {declared_type(new)}"


def _source(item: Item, slot: str) -> str:
    if slot not in item.operands:
        return "the main graph" if slot == PLACE else "none"
    source, index = item.operands[slot]
    if slot.startswith(AFTER) or source.role in (Role.BODY, Role.RESULT):
        return _title(source)
    return value_text(source.node.results[index])


def _rewired_text(old: Item, new: Item, slots: Sequence[str]) -> str:
    """Says how the operands in these slots changed."""
    parts = []
    for slot in slots:
        before, after = _source(old, slot), _source(new, slot)
        if before == after:
            after = f"another {after}"
        parts.append(f"{slot}: {before} -> {after}")
    return f"{_title(old)}: {_joined(parts)}"


def _reordered_text(old: Sequence[Item], new: Sequence[Item]) -> str:
    """Names the inputs, or the outputs, that have changed places."""
    ours, theirs = ([i for i in side if i.partner is not None] for side in (old, new))
    pairs = zip(ours, theirs, strict=True)
    moved = [(a, b) for a, b in pairs if a.partner is not b]
    before = _joined([_name(a) for a, _ in moved], ", ")
    after = _joined([_name(b) for _, b in moved], ", ")
    return f"order of {old[0].role}s: {before} -> {after}"


def _elements_text(old: Payload, new: Payload) -> str | None:
    """Says how far apart two tensors of one type are, if both are plain numbers."""
    kind, size = old.type.elem_kind, byte_size(old.type)
    if size is None or not (old.is_dense and new.is_dense):
        return None
    dtype = dtype_of(kind)
    # Narrower elements may be packed, and wider ones are complex.
    if dtype.kind not in "biuf" and dtype.itemsize != 2:
        return None
    bits = f"u{dtype.itemsize}"
    count, largest = 0, 0.0
    for ours, theirs in zip(old.chunks(), new.chunks(), strict=False):
        if len(ours) != len(theirs) or len(ours) % dtype.itemsize:
            return None
        a, b = numpy.frombuffer(ours, dtype), numpy.frombuffer(theirs, dtype)
        differs = a.view(bits) != b.view(bits)
        count += int(differs.sum())
        with numpy.errstate(all="ignore"):
            gaps = abs(a[differs].astype(float) - b[differs].astype(float))
            largest = gaps.max(initial=largest)
    total = size // dtype.itemsize
    return f"{count} of {total} elements differ, by up to {largest:.3g}"


def _tensors_text(old: Payload, new: Payload) -> str:
    if old.type == new.type and old.is_dense == new.is_dense:
        before, after = numbers_text(old), numbers_text(new)
        if before and after and before != after:
            return f"{before} -> {after}"
        return _elements_text(old, new) or "the elements differ"
    before, after = (
        value_text(payload) + ("" if payload.is_dense else " (not dense)")
        for payload in (old, new)
    )
    return f"{before} -> {after}"


def _change_text(name: str, old: Detail | None, new: Detail | None) -> str:
    """Says how one detail changed. None stands for one that is not set."""
    before, after = (None if side is None else side.value for side in (old, new))
    if isinstance(before, Payload) and isinstance(after, Payload):
        return f"{name}: {_tensors_text(before, after)}"
    if value_text(before) == value_text(after):
        return f"{name} differs"
    return f"{name}: {value_text(before)} -> {value_text(after)}"


class _Topic(IntEnum):
    """A class of changes that is listed or counted by itself, so that many do not bury few."""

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
    """Yields a line for each change, or a count by operator where there are many."""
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
