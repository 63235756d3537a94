"""What a node or a rule tells `nodegen test`. None of it reaches generated code."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from ._source import Position

# Scalars stay text, to be read once the field's type is known.
Plain: TypeAlias = "str | list[Plain] | dict[str, Plain] | None"

# The checks that a tolerance may be given for.
TOLERANT = ("values", "derivative")


class Example(NamedTuple):
    """A partial instance. Fields go by their Python names."""

    position: Position
    values: Mapping[str, Plain]


@dataclass(frozen=True)
class Trials:
    """`tolerance` goes by the names in TOLERANT.

    `places` says where each key was written, and `entries` where the node or rule is
    named: at its definition, and at each amendment.
    """

    examples: tuple[Example, ...] = ()
    tolerance: Mapping[str, float] = field(default_factory=dict)
    places: Mapping[str, Position] = field(default_factory=dict)
    entries: tuple[Position, ...] = ()
