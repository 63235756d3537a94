"""Finds, for the items of one model, the same items in another.

It pairs what is alike and unique, and spreads from each pair to its neighbours, on the
best evidence first. A wrong pair makes a report longer, but cannot hide a change: each
pair is compared afterwards. Every step looks at an edge a fixed number of times.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from ._items import Flattened, Item, Role

Key = Callable[[Item], Hashable]
Pairs = Iterator[tuple[Item, Item]]
Keyed = Iterable[tuple[Hashable, Item]]

_KIND, _LABEL = attrgetter("kind"), attrgetter("label")
_UP, _DOWN, _BOTH = attrgetter("up"), attrgetter("down"), attrgetter("up", "down")
# Each lets an item see one more turn, between upstream and downstream, along its edges.
_REFINEMENTS = 3


class _Evidence(NamedTuple):
    """What makes two neighbours of a pair a pair. `guesses` takes equals in order."""

    key: Key
    by_slot: bool = True
    guesses: bool = False


_SURE = (_Evidence(_UP),)
_LIKELY = (
    *_SURE,
    _Evidence(_LABEL),
    _Evidence(_KIND),
    _Evidence(_LABEL, by_slot=False),
)
_TIES = (_Evidence(_BOTH), _Evidence(_BOTH, guesses=True))
_ANY = (*_LIKELY, _Evidence(_LABEL, guesses=True), _Evidence(_KIND, guesses=True))


def _grouped(keyed: Keyed) -> dict[Hashable, list[Item]]:
    groups = defaultdict(list)
    for key, item in keyed:
        if item.partner is None:
            groups[key].append(item)
    return groups


def _is_free(item: Item) -> bool:
    return item.partner is None


def _alike(ours: Keyed, theirs: Keyed, guesses: bool) -> Pairs:
    """Yields pairs of free items with equal keys. The caller may pair others meanwhile."""
    our_groups = _grouped(ours)
    if not our_groups:
        return
    their_groups = _grouped(theirs)
    groups = [(group, their_groups.get(key, [])) for key, group in our_groups.items()]
    # Where both have as many, taking them in order is the safest guess.
    groups.sort(key=lambda both: len(both[0]) != len(both[1]))
    for group, others in groups:
        if guesses or len(group) == len(others) == 1:
            free = filter(_is_free, group), filter(_is_free, others)
            yield from zip(*free, strict=False)


def _neighbours(item: Item, evidence: _Evidence) -> Keyed:
    key, by_slot = evidence.key, evidence.by_slot
    for slot, (source, _) in item.operands.items():
        if source.partner is None:
            yield (None, by_slot and slot, key(source)), source
    for slot, user in item.users:
        if user.partner is None:
            result = user.operands[slot][1]
            yield (result, by_slot and slot, key(user)), user


class _Search:
    """The pairs that one kind of evidence gives, beside the pairs in `queue`."""

    def __init__(self, evidence: _Evidence, paired: Iterable[Item]) -> None:
        self.queue = deque(paired)
        self._evidence = evidence
        self._found: Pairs = iter(())

    def next_pair(self) -> tuple[Item, Item] | None:
        while (pair := next(self._found, None)) is None and self.queue:
            item, evidence = self.queue.popleft(), self._evidence
            assert item.partner is not None
            sides = _neighbours(item, evidence), _neighbours(item.partner, evidence)
            self._found = _alike(*sides, evidence.guesses)
        return pair


def _join(ours: Item, theirs: Item) -> None:
    ours.partner, theirs.partner = theirs, ours
    # From now on, its neighbours know it from every other item.
    ours.up = ours.down = theirs.up = theirs.down = id(ours)


def _summarise(free: Sequence[Item], own: Key) -> None:
    """Sets `up` and `down`, from `own` and from the neighbours."""
    seeds = list(map(own, free))
    for item, seed in zip(free, seeds, strict=True):
        edges = item.operands.items()
        above = sum([hash((slot, index, source.up)) for slot, (source, index) in edges])
        item.up = hash((seed, above))
    for item, seed in zip(reversed(free), reversed(seeds), strict=True):
        below = [hash((slot, u.operands[slot][1], u.down)) for slot, u in item.users]
        item.down = hash((seed, sum(below)))


class _Matcher:
    """Pairs the items that are still free in two models."""

    def __init__(self, ours: Flattened, theirs: Flattened) -> None:
        self._all = ours.items
        self._free = ours.items, theirs.items

    def _remaining(self) -> tuple[list[Item], list[Item]]:
        ours, theirs = (list(filter(_is_free, side)) for side in self._free)
        self._free = (ours, theirs) if ours and theirs else ([], [])
        return self._free

    def summarise(self, own: Key) -> None:
        for side in self._remaining():
            _summarise(side, own)

    def anywhere(self, key: Key, guesses: bool = False) -> Pairs:
        ours, theirs = (
            zip(map(key, side), side, strict=True) for side in self._remaining()
        )
        return _alike(ours, theirs, guesses)

    def _frontier(self) -> list[Item]:
        """The paired items that have a free neighbour. Weights are the best witnesses."""
        beside: list[Item] = []
        for item in self._remaining()[0]:
            beside += [source for source, _ in item.operands.values()]
            beside += [user for _, user in item.users]
        paired = dict.fromkeys(item for item in beside if item.partner is not None)
        return sorted(paired, key=lambda item: item.role is not Role.CONSTANT)

    def spread(self, ranked: Sequence[_Evidence], last: Pairs | None = None) -> None:
        """Pairs neighbours. Whenever there are none left, it takes one pair of `last`."""
        frontier = self._frontier()
        searches = [_Search(evidence, frontier) for evidence in ranked]
        while True:
            for search in searches:
                if pair := search.next_pair():
                    break
            else:
                pair = None if last is None else next(last, None)
            if pair is None:
                return
            _join(*pair)
            for search in searches:
                search.queue.append(pair[0])

    def landmarks(self) -> dict[Item, int]:
        """Returns, for each free item, the position of the latest pair it depends on, or -1."""
        latest: dict[Item, int] = {}
        for position, item in enumerate(self._all):
            if item.partner is not None:
                latest[item] = latest[item.partner] = position
        for side in self._remaining():
            for item in side:
                sources = item.operands.values()
                latest[item] = max((latest[s] for s, _ in sources), default=-1)
        return latest


def _set_labels(items: Iterable[Item]) -> None:
    labels: dict[Hashable, int] = {}
    for item in items:
        details = frozenset([(name, d.key) for name, d in item.details.items()])
        item.label = labels.setdefault((item.kind, details), len(labels))


def _by_name(model: Flattened) -> Keyed:
    for item in (*model.inputs, *model.outputs):
        yield (item.role, item.details["name"].key), item


def match(ours: Flattened, theirs: Flattened) -> None:
    """Sets the `partner` of each item that both models have."""
    _set_labels([*ours.items, *theirs.items])
    for pair in _alike(_by_name(ours), _by_name(theirs), guesses=True):
        _join(*pair)
    matcher = _Matcher(ours, theirs)
    # An edit leaves `up` as it was before it, and `down` as it was after it.
    for _ in range(2):
        matcher.summarise(_LABEL)
        for key in (_BOTH, _UP, _DOWN):
            for pair in matcher.anywhere(key):
                _join(*pair)
            matcher.spread(_SURE)
    matcher.spread(_LIKELY)
    # Nodes that no output needs may differ in nothing but their far surroundings.
    matcher.summarise(_LABEL)
    for _ in range(_REFINEMENTS):
        matcher.summarise(_BOTH)
    matcher.spread(_TIES, matcher.anywhere(_BOTH, guesses=True))
    # What is left lies between edits, as an activation does between two fused layers.
    latest = matcher.landmarks()
    for ranked, guesses in ((_LIKELY, False), (_ANY, True)):
        pairs = matcher.anywhere(lambda item: (item.label, latest[item]), guesses)
        matcher.spread(ranked, pairs)
