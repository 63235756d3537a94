"""Compares the fields of two nodes, as callers or as saved files see them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

from ..defs._internal import (
    Enum,
    Field,
    Input,
    Member,
    Node,
    Position,
    Result,
    UserType,
)


class Break(NamedTuple):
    position: Position
    change: str
    remedy: str


@dataclass(frozen=True)
class View:
    """Saved files of one `version` go by wire names. Callers, with None, by Python's."""

    version: int | None

    def has(self, item: Node | Field) -> bool:
        return self.version is None or (item.since or 1) <= self.version < (
            item.until or 2**31
        )

    def name(self, item: Any) -> str:
        return str(item.python_name if self.version is None else item.name)

    def fields(self, node: Node, group: str) -> list[Any]:
        return list(filter(self.has, getattr(node, group)))

    def requires(self, field: Field) -> bool:
        if isinstance(field, Member) and field.default is not None:
            return False
        if self.version is not None:
            return not (field.optional or getattr(field, "variadic", False))
        return field.needs_type if isinstance(field, Result) else not field.may_be_none


_KEEP = "keep it, and end it with 'until' in a new version"
_NEW_NODE = (
    "end the node with 'until', and define a new one with the same 'op' and 'since'"
)


def _what(field: Field) -> str:
    return f"{type(field).__name__.lower()} '{field.name}'"


def field_breaks(old: Node, new: Node, view: View) -> Iterator[Break]:
    for group in ("inputs", "members", "results"):
        before, after = view.fields(old, group), view.fields(new, group)
        pairs = _paired(before, after, view, by_position=group != "members")
        for field in before:
            if field.name in pairs:
                yield from _changes(field, pairs[field.name], view)
            else:
                yield Break(
                    field.position, f"the {_what(field)} was removed or renamed", _KEEP
                )
        for field in after:
            if field in pairs.values():
                continue
            if view.version is not None and any(
                getattr(f, "variadic", False) for f in before
            ):
                change = (
                    f"the new {_what(field)} takes the place of a variadic one's values"
                )
                yield Break(
                    field.position, change, "start it with 'since' in a new version"
                )
            elif view.requires(field):
                remedy = "give it a default, make it optional, or start it with 'since' in a new version"
                yield Break(
                    field.position, f"the {_what(field)} is new and required", remedy
                )
        kept = [pairs[field.name] for field in before if field.name in pairs]
        if group != "members" and kept != after[: len(kept)]:
            remedy = "keep their order, and put new ones last"
            yield Break(new.position, f"the {group} were reordered", remedy)
        if group == "inputs" and _tied(kept) - _tied(
            [f for f in before if f.name in pairs]
        ):
            change = "more of its inputs must share an element kind"
            yield Break(new.position, change, "keep their 'type_var'")


def _tied(inputs: Sequence[Any]) -> set[tuple[int, int]]:
    """The pairs of places that have one type variable."""
    pairs = combinations(enumerate(field.type_var for field in inputs), 2)
    return {(i, j) for (i, a), (j, b) in pairs if a is not None and a == b}


def _paired(
    before: Sequence[Field], after: Sequence[Field], view: View, by_position: bool
) -> dict[str, Field]:
    """Old wire name -> the new field. Files know inputs and results by position alone."""
    named = {view.name(field): field for field in after}
    pairs = {
        field.name: named[view.name(field)]
        for field in before
        if view.name(field) in named
    }
    if by_position and view.version is not None:
        for old, new in zip(before, after, strict=False):
            if old.name not in pairs and new not in pairs.values():
                pairs[old.name] = new
    return pairs


def _changes(old: Any, new: Any, view: View) -> Iterator[Break]:
    what, at = _what(old), new.position
    if view.requires(new) and not view.requires(old):
        yield Break(
            at,
            f"the {what} is now required",
            "keep its default, expression or 'optional'",
        )
    elif isinstance(old, Member):
        yield from _member_changes(old, new, view)
    if getattr(old, "variadic", False) != getattr(new, "variadic", False):
        yield Break(at, f"'variadic' changed on the {what}", _NEW_NODE)
    if (
        isinstance(old, Input)
        and new.elem_kinds
        and not (old.elem_kinds and set(old.elem_kinds) <= set(new.elem_kinds))
    ):
        yield Break(
            at,
            f"the {what} allows fewer element kinds",
            "keep the old ones in 'elem_kinds'",
        )


def _type_key(type: str | Enum | UserType, view: View) -> object:
    if isinstance(type, Enum):  # files hold cases, whatever their enum is called
        return Enum if type.is_mode or view.version is not None else type.python_name
    if isinstance(type, UserType):
        return type.python if view.version is None else type.functions.get("decode")
    return type


def _default_text(member: Member) -> str:
    is_case = isinstance(member.type, Enum) and member.default is not None
    return member.default.python_name if is_case else repr(member.default)


def _member_changes(old: Member, new: Member, view: View) -> Iterator[Break]:
    what, at = _what(old), new.position
    if _type_key(old.type, view) != _type_key(new.type, view):
        change = f"the {what} changed its type from {old.type_name} to {new.type_name}"
        yield Break(
            at, change, "keep it, end it with 'until', and add another with 'since'"
        )
        return
    before, after = _default_text(old), _default_text(new)
    if not view.requires(old) and before != after:
        yield Break(
            at, f"the default of the {what} changed from {before} to {after}", _NEW_NODE
        )
    if view.version is None and old.setter and not new.setter:
        yield Break(at, f"the {what} lost its setter", "keep 'setter: true'")
    if isinstance(old.type, Enum) and isinstance(new.type, Enum):
        yield from case_breaks(old.type, new.type, view, old.by_number)


def case_breaks(
    old: Enum, new: Enum, view: View, by_number: bool = False
) -> Iterator[Break]:
    names = [view.name(case) for case in new.cases]
    for number, case in enumerate(old.cases):
        what = f"the case '{case.name}' of {old.name}"
        if view.name(case) not in names:
            yield Break(
                case.position,
                f"{what} was removed or renamed",
                "keep it, and add the new case last",
            )
        elif (
            by_number and view.version is not None and names.index(case.name) != number
        ):
            yield Break(
                new.position,
                f"{what} has another number",
                "keep the order, and add new cases last",
            )
