"""Looks into bodies, through nodes that note a value each time that they run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise

from .._rewrite import can_lower
from ..graph import (
    Function,
    InputDef,
    MemberDef,
    Node,
    NodeDef,
    ResultDef,
    nested_functions,
)
from ..graph._internal import home, member_value, operations, provider_for, substitute
from ._places import Spot, holders_of


class Probe(Node):
    """Its number says which spot it watches, in every copy that lowering makes."""

    __slots__ = ()
    definition = NodeDef(
        "Probe",
        inputs=(InputDef("Value", "value"),),
        members=(MemberDef("Number", "number", "int"),),
        results=(ResultDef("Token", "token"),),
    )


class _Anchor(Node):
    """Stands for an output of a body, and seems to need all of the body's nodes."""

    __slots__ = ()
    definition = NodeDef(
        "Anchor",
        inputs=(InputDef("Needs", "needs", variadic=True), InputDef("Value", "value")),
        results=(ResultDef("Result", "result", aliases=1),),
    )


def add_probes(spots: Sequence[Spot]) -> list[Node]:
    """Each is listed where no later write can have changed its value."""
    bodies = {home(spot.node): None for spot in spots}
    firsts = {body: next(iter(body), None) for body in bodies}
    following = {a: b for body in bodies for a, b in pairwise([*body, None])}
    probes: list[Node] = []
    for number, spot in enumerate(spots):
        body = home(spot.node)
        before = spot.reader or following.get(spot.node, firsts[body])
        probe = Probe([spot.value], [number], [spot.value._type])
        probes.append(body.add(probe, before))
    return probes


def _add_anchor(body: Function) -> None:
    save = body.saves[-1]
    results = (next(filter(None, node.results), None) for node in operations(body))
    anchor = _Anchor([list(filter(None, results)), save.input], [], [save.input.type])
    save.set_input(0, body.add(anchor, save))


@contextmanager
def anchored(function: Function, probes: Sequence[Node]) -> Iterator[None]:
    """Keeps the probes through lowering, which copies only what a body's outputs need."""
    holders = {holder: None for probe in probes for holder in holders_of(probe)}
    for holder in filter(can_lower, holders):
        for body in holder.bodies:
            if body.saves:
                _add_anchor(body)
    yield
    if not probes:
        return
    for anchor in _all(function, _Anchor):
        [result], source = anchor.results, anchor.inputs[-1]
        assert result is not None
        assert source is not None
        substitute(result, source, adopts=False)
        home(anchor).erase(anchor)


def _all(function: Function, kind: type[Node]) -> list[Node]:
    return [n for f in nested_functions(function) for n in f if isinstance(n, kind)]


@dataclass(slots=True)
class Frame:
    """What the probes saw in one run of a function, and in the bodies that it ran."""

    seen: dict[Node, object] = field(default_factory=dict)
    calls: dict[Function, list[Frame]] = field(default_factory=dict)


def _runs_once(holder: Node) -> bool:
    """Without its provider's word, it may run a body any number of times."""
    ask = getattr(provider_for(holder, home(holder).module), "runs_once", None)
    return ask is not None and bool(ask(holder))


def _bodies_around(node: Node) -> list[Function]:
    """From the outside in."""
    return [home(inner) for inner in reversed([node, *holders_of(node)][:-1])]


class Probes:
    """Those of a lowered function, for `count` spots. `bodies` are around any of them."""

    def __init__(self, function: Function, count: int) -> None:
        self.count = count
        found = _all(function, Probe) if count else []
        self._paths = {probe: _bodies_around(probe) for probe in found}
        self.bodies = {body for path in self._paths.values() for body in path}
        self._branches = {b for b in self.bodies if b.owner and _runs_once(b.owner)}

    def _seen(self, probe: Node, path: Sequence[Function], frame: Frame) -> object:
        if not path:
            return frame.seen[probe]
        body, *rest = path
        runs = [self._seen(probe, rest, inner) for inner in frame.calls.get(body, [])]
        if body in self._branches:
            return next(iter(runs), None)
        return runs

    def findings(self, frame: Frame) -> list[object]:
        """One for each spot. An expansion that repeats a body counts as a loop."""
        copies: list[list[object]] = [[] for _ in range(self.count)]
        for probe, path in self._paths.items():
            copies[member_value(probe, 0)].append(self._seen(probe, path, frame))
        return [seen if len(seen) > 1 else next(iter(seen), None) for seen in copies]
