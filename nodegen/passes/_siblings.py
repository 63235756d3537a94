"""Finds the further parts of a pattern, among the users of the values that they share.

Two things keep that linear where a value has thousands of users. A user that cannot be
a part, whatever the other parts are, is not offered again. And the combinations that
remain are paid for from an allowance, to which each root adds a fixed amount.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from .._collections import items
from .._rewrite import WriteGuard
from ..graph import Node, NodeValue
from ..graph.abi import Rule
from ._report import Tally

N = TypeVar("N", bound=Node)

# In steps, each of which looks at one node.
_FIRST_ALLOWANCE, _PER_NODE, _PER_ROOT = 100_000, 4, 64
# A search of no more uses than this is repeated, and so sees the latest rewrites.
_FEW_USES = 32


class Several(NamedTuple):
    """The values that a pattern lists, and what its rule built for them."""

    listed: Sequence[NodeValue]
    built: object


class Search(Tally):
    """The Attempt of one alternative of a rule."""

    def __init__(self, rule: Rule, graph_size: int) -> None:
        super().__init__(rule)
        self._allowance = _FIRST_ALLOWANCE + _PER_NODE * graph_size
        self._last_paid: Node | None = None
        self._guard: WriteGuard | None = None
        # By a part's step and its shared values: the nodes that may still be that part.
        self._candidates: dict[Hashable, list[Any]] = {}
        self._fitting: set[int] = set()

    def start_sweep(self, guard: WriteGuard) -> None:
        """Forgets the candidates, since rewrites may have made others fit."""
        self._guard, self._candidates = guard, {}

    def spend(self, steps: int = 1) -> bool:
        """Takes steps from the allowance. Returns whether it had any left."""
        if self.root is not self._last_paid:
            self._last_paid = self.root
            self._allowance += _PER_ROOT
        if self._allowance <= 0:
            return False
        self._allowance -= steps
        return True

    def siblings(
        self,
        step: int,
        top: type[N],
        taken: Sequence[Node],
        *shared: tuple[Any, Sequence[type[Node]]],
    ) -> Iterator[N]:
        assert self._guard is not None
        position = self._guard.positions().__getitem__
        key = step, *(value for value, _ in shared)
        starts = [(v, path) for value, path in shared for v in items(value) if v]
        if not starts:
            self.miss(step, "it omits the input that the pattern's parts share")
            return
        start, path = min(starts, key=lambda pair: pair[0].num_uses)
        found = self._candidates.get(key)
        if found is None:
            found, uses = _users_along(start, [*path, top], taken[0])
            found.sort(key=position)
            if uses > _FEW_USES:
                self._candidates[key] = found
        # Those that follow the root come first.
        at = bisect_right(found, position(taken[0]), key=position)
        for _ in range(len(found)):
            at %= len(found)
            node = found[at]
            if node in taken:
                at += 1
                continue
            self._fitting.discard(step)
            if node._function is not None:
                yield node
            if step not in self._fitting:
                del found[at]
            elif self.spend():
                at += 1
            else:
                self.give_up(f"{start!r} has too many users to try each combination")
                return
        name = top.definition.name
        self.miss(step, f"no other {name} that fits the pattern shares {{}}", start)

    def fits(self, step: int) -> None:
        self._fitting.add(step)

    def instead_of(self, listed: Sequence[NodeValue], built: object) -> Several:
        return Several(listed, built)


def _users_along(
    start: NodeValue, path: Sequence[type[Node]], root: Node
) -> tuple[list[Any], int]:
    """Follows users of these classes, beside `root`. Also counts the uses on the way."""
    values, count = [start], 0
    nodes: dict[Node, None] = {}
    for node_class in path:
        users = [use.user for value in values for use in value.uses]
        count += len(users)
        nodes = {
            user: None
            for user in users
            if isinstance(user, node_class) and user._function is root._function
        }
        values = [value for node in nodes for value in node._results if value]
    return list(nodes), count
