"""What an FX graph held beyond what nodegen models."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

PYTHON_NUMBER = "python number"  # of an input that is not a tensor


@dataclass(frozen=True)
class Input:
    """Stands, in an opaque node's attribute, for one of its inputs."""

    index: int

    def __repr__(self) -> str:
        return f"inputs[{self.index}]"


class CallResidue(NamedTuple):
    positional: int
    keywords: tuple[str, ...]
    gives_sequence: bool = False  # of an opaque node, even if it has one result
    target: Any = None  # if it cannot be found by its name


class BodyResidue(NamedTuple):
    gives_sequence: bool


def positional_key(index: int) -> str:
    """An opaque node's attribute for an argument without a name."""
    return str(index)
