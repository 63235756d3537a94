"""The line for each change."""

from __future__ import annotations

from collections.abc import Sequence

from ..graph import NodeValue, SaveNode
from ..graph._internal import (
    declared_type,
    kind_text,
    name_text,
    reference_text,
    value_text,
)
from ._details import change_text
from ._items import AFTER, PLACE, WEIGHTS, Item, Role

_MOST_PARTS = 4
_LONGEST_STATEMENT = 240


def kind(item: Item) -> str:
    """Its operator, or else its role."""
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
        return reference_text(first)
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
    return f"{kind(item)} {_name(item)}{_place(item)}"


def _joined(parts: Sequence[str], separator: str = "; ") -> str:
    shown = list(parts[:_MOST_PARTS])
    if len(parts) > _MOST_PARTS:
        shown.append(f"and {len(parts) - _MOST_PARTS} more")
    return separator.join(shown)


def statement(item: Item) -> str:
    """For an item that only one model has."""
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


def changed(old: Item, new: Item, names: Sequence[str]) -> str:
    """For the details of those names."""
    parts = [change_text(n, old.details.get(n), new.details.get(n)) for n in names]
    return f"{_title(old)}: {'; '.join(parts)}"


def retyped(item: Item, old: NodeValue, new: NodeValue) -> str:
    """For a result that has another type for no other reason."""
    return f"{_title(item)}: type: {declared_type(old)} -> {declared_type(new)}"


def _source(item: Item, slot: str) -> str:
    if slot not in item.operands:
        return "the main graph" if slot == PLACE else "none"
    source, index = item.operands[slot]
    if slot.startswith(AFTER) or source.role in (Role.BODY, Role.RESULT):
        return _title(source)
    return reference_text(source.node.results[index])


def rewired(old: Item, new: Item, slots: Sequence[str]) -> str:
    """For the operands in those slots."""
    parts = []
    for slot in slots:
        before, after = _source(old, slot), _source(new, slot)
        if before == after:
            after = f"another {after}"
        parts.append(f"{slot}: {before} -> {after}")
    return f"{_title(old)}: {_joined(parts)}"


def reordered(old: Sequence[Item], new: Sequence[Item]) -> str:
    """For the inputs, or the outputs, that have changed places."""
    ours, theirs = ([i for i in side if i.partner is not None] for side in (old, new))
    pairs = zip(ours, theirs, strict=True)
    moved = [(a, b) for a, b in pairs if a.partner is not b]
    before = _joined([_name(a) for a, _ in moved], ", ")
    after = _joined([_name(b) for _, b in moved], ", ")
    return f"order of {old[0].role}s: {before} -> {after}"
