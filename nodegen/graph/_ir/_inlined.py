"""Notes what `inline_body` copies during one expansion.

An expansion gives only values. A write that no value depends on, and the order of
writes, would be lost if its nodes were found by following their edges.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from ._node import Node
from ._storage import Constant


class Inlined(NamedTuple):
    """Detached nodes in their order, and the constants that belong to nothing yet."""

    nodes: list[Node]
    constants: list[Constant]


current_inlined: ContextVar[Inlined | None] = ContextVar("inlined", default=None)


@contextmanager
def noting_inlined() -> Iterator[Inlined]:
    """Gives the record that `inline_body` fills during the block."""
    inlined = Inlined([], [])
    token = current_inlined.set(inlined)
    try:
        yield inlined
    finally:
        current_inlined.reset(token)
