"""What the runtime raises."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .._ir._node import Node


class GraphError(ValueError):
    """Raised when a graph or an edit is not valid. A refused edit changes nothing."""


class ArgumentError(GraphError, TypeError):
    """A node's field was given something that it cannot hold."""


class Problem(NamedTuple):
    """One finding of `verify`. `field` is None if it concerns the whole node."""

    node: Node
    field: str | None
    message: str

    def __str__(self) -> str:
        if not self.field:
            return f"{self.node._label}: {self.message}"
        return f"{self.node._label}, field {self.field}: {self.message}"


class VerificationError(GraphError):
    """Raised by `verify`. `problems` holds everything that it found."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(tuple(problems))
        self.problems = tuple(problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))
