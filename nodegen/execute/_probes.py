"""Looks into bodies, through nodes that note a value each time that they run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ..graph import Function, InputDef, MemberDef, Node, NodeDef, nested_functions
from ..graph._internal import enclosing, home, member_value, provider_for
from ._places import Spot


class Probe(Node):
    """Its number says which spot it watches, in every copy that lowering makes."""

    __slots__ = ()
    definition = NodeDef(
        "Probe",
        inputs=(InputDef("Value", "value"),),
        members=(MemberDef("Number", "number", "int"),),
    )


def add_probes(spots: Sequence[Spot]) -> None:
    """Each is listed where no later write can have changed its value."""
    bodies = {home(spot.node): None for spot in spots}
    firsts = {body: next(iter(body), None) for body in bodies}
    following = {a: b for body in bodies for a, b in pairwise([*body, None])}
    for number, spot in enumerate(spots):
        body = home(spot.node)
        before = spot.reader or following.get(spot.node, firsts[body])
        body.add(Probe([spot.value], [number]), before)


@dataclass(slots=True)
class Frame:
    """What the probes saw in one run of a function, and in the bodies that it ran."""

    seen: dict[Node, object] = field(default_factory=dict)
    calls: dict[Function, list[Frame]] = field(default_factory=dict)


def _runs_once(holder: Node) -> bool:
    """Without its provider's word, it may run a body any number of times."""
    return provider_for(holder, home(holder).module).runs_once(holder)


def _bodies_around(node: Node) -> list[Function]:
    """From the outside in."""
    return [home(inner) for inner in reversed(list(enclosing(node))[:-1])]


class Probes:
    """Those of a lowered function, for `count` spots. `bodies` are around any of them."""

    def __init__(self, function: Function, count: int) -> None:
        self.count = count
        scopes = nested_functions(function) if count else []
        found = (node for scope in scopes for node in scope if isinstance(node, Probe))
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
