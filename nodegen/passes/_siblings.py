"""Finds the further parts of a pattern, among the users of the values that they share.

Two things keep that linear where a value has thousands of users. A user that cannot be
a part, whatever the other parts are, is not offered again. And the combinations that
remain are paid for from an allowance, to which each root adds.

A root is tried with its nearest siblings first, and then with ever more. Otherwise one
wrong second part would use up the allowance on all the third ones.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from .._collections import items
from .._rewrite import WriteGuard
from ..graph import Function, Node, NodeValue
from ..graph.abi import Matches, Rule
from ._report import Tally

N = TypeVar("N", bound=Node)
_ByFunction: TypeAlias = dict[Function | None, list[Any]]

# In steps, each of which looks at one node.
_FIRST_ALLOWANCE, _PER_NODE, _PER_ROOT = 100_000, 4, 64
# Among this many siblings or fewer, a root also earns steps for each.
_MOST_SIBLINGS, _PER_SIBLING = 1000, 4
_FIRST_WIDTH, _WIDENING = 4, 8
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
        self._paid: set[int] = set()  # the steps of the parts that this root has met
        # How many siblings each part may try, and whether that has left some out.
        self._width, self._is_narrow = _FIRST_WIDTH, False
        self._guard: WriteGuard | None = None
        # By a part's step and its shared values: the nodes that may still be that part.
        self._candidates: dict[Hashable, _ByFunction] = {}
        self._fitting: set[int] = set()

    def start_sweep(self, guard: WriteGuard) -> None:
        """Forgets the candidates, since rewrites may have made others fit."""
        self._guard, self._candidates = guard, {}

    def matches(self, root: Node) -> Matches:
        """Starts a try at `root`, and returns the rule's matches there."""
        self.root, self.furthest_here = root, 0
        self.omissions.clear()
        return self._widening(root) if self.rule.listed else self.rule.match(root, self)

    def _widening(self, root: Node) -> Matches:
        self._allowance += _PER_ROOT
        self._width, self._paid = _FIRST_WIDTH, set()
        while True:
            self._is_narrow = False
            yield from self.rule.match(root, self)
            if not self._is_narrow:
                return
            if self._allowance <= 0:
                self.give_up("it has too many siblings to try each combination")
                return
            self._width *= _WIDENING

    def spend(self, steps: int = 1) -> bool:
        """Takes steps from the allowance. Returns whether it had any left."""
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
        positions = self._guard.positions()
        position = positions.__getitem__
        key = step, *(value for value, _ in shared)
        starts = [(v, path) for value, path in shared for v in items(value) if v]
        if not starts:
            self.miss(step, "it omits the input that the pattern's parts share")
            return
        start, path = min(starts, key=lambda pair: pair[0].num_uses)
        by_function = self._candidates.get(key)
        if by_function is None:
            by_function, uses = _users_along(start, [*path, top], positions)
            if uses > _FEW_USES:
                self._candidates[key] = by_function
        found = by_function.get(taken[0]._function, [])
        if step not in self._paid and len(found) <= _MOST_SIBLINGS:
            self._paid.add(step)
            self._allowance += _PER_SIBLING * len(found)
        # Those that follow the root come first.
        at, tried = bisect_right(found, position(taken[0]), key=position), 0
        for _ in range(len(found)):
            at %= len(found)
            node = found[at]
            if node in taken:
                at += 1
                continue
            if tried == self._width or not self.spend(0):
                self._is_narrow = True
                break
            self._fitting.discard(step)
            if node._function is not None:
                yield node
            if step in self._fitting:
                self.spend()
                at, tried = at + 1, tried + 1
            else:
                del found[at]
        name = top.definition.name
        self.miss(step, f"no other {name} that fits the pattern shares {{}}", start)

    def fits(self, step: int) -> None:
        self._fitting.add(step)

    def instead_of(self, listed: Sequence[NodeValue], built: object) -> Several:
        return Several(listed, built)


def _users_along(
    start: NodeValue, path: Sequence[type[Node]], positions: Mapping[Node, int]
) -> tuple[_ByFunction, int]:
    """Follows users of these classes, and gives the last in order. Also counts the uses."""
    values, count = [start], 0
    nodes: dict[Node, None] = {}
    for node_class in path:
        users = [use.user for value in values for use in value.uses]
        count += len(users)
        # A user in another function of the module has no position.
        nodes = {u: None for u in users if isinstance(u, node_class) and u in positions}
        values = [value for node in nodes for value in node._results if value]
    by_function: _ByFunction = {}
    for node in sorted(nodes, key=positions.__getitem__):
        by_function.setdefault(node._function, []).append(node)
    return by_function, count
