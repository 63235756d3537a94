"""Finds the values that names stand for, in a function or its bodies, and records them.

A value in a body is recorded by a probe, a node that no runtime has. The loops and
branches around it are therefore run by nodegen itself.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from .._collections import unique_name
from .._rewrite import can_lower
from .._wording import suggestion
from ..graph import (
    Function,
    GraphError,
    InputDef,
    MemberDef,
    Node,
    NodeDef,
    NodeValue,
    Storage,
    nested_functions,
)
from ..graph._internal import provider_for
from ..graph.queries import (
    enclosing,
    home,
    may_write,
    member_value,
    operations,
    values_by_name,
)

_MOST_CHOICES = 6


def lowered_bodies(node: Node) -> Sequence[Function]:
    """Returns the node's bodies if lowering inlines them before a run, as it does a group's."""
    if node.bodies and can_lower(node) and not node.definition.has_reference:
        return node.bodies
    return ()


def inner_value(value: NodeValue) -> NodeValue:
    """Returns the value in its body that a group hands on as `value`, or else `value`."""
    bodies = lowered_bodies(value.node)
    if len(bodies) != 1 or value.index >= len(bodies[0].saves):
        return value
    inner = bodies[0].saves[value.index].input
    if inner.node in bodies[0]:
        return inner_value(inner)
    return value


def as_made(value: NodeValue) -> NodeValue:
    """Returns where to look at a value, which a group may write to before it hands it on."""
    inner = inner_value(value)
    if inner.name == value.name and any(map(may_write, lowered_bodies(value.node))):
        return inner
    return value


class Spot(NamedTuple):
    """A value as it was made, or else as `reader` finds it. A reader is in a body."""

    value: NodeValue
    reader: Node | None = None

    @property
    def node(self) -> Node:
        """The node at which the value is looked at."""
        return self.reader or self.value.node


class Place(NamedTuple):
    """What a name stands for. `node` may be a parameter or a constant of a body."""

    node: Node
    # None for an omitted result.
    spots: list[Spot | None]


def holders_of(node: Node) -> list[Node]:
    """Returns the nodes in whose bodies `node` lies, from the inside out."""
    return list(enclosing(node))[1:]


def outermost(node: Node) -> Node:
    """Returns the node itself, or the one outside all bodies that holds it."""
    return list(enclosing(node))[-1]


def _places_in(scope: Function) -> dict[str, Place]:
    """Returns the places of one function by name. A node's name wins over a value's."""
    values = {name: as_made(value) for name, value in values_by_name(scope).items()}
    places = {name: Place(v.node, [Spot(v)]) for name, v in values.items()}
    for save in scope.saves:
        # A body may hand back a value from around it, but only when it runs.
        if scope.owner is not None and save.input.node.function is not scope:
            places[save.placeholder.name] = Place(save, [Spot(save.input, save)])
    for node in scope if scope.owner is None else operations(scope):
        places[node.name] = Place(node, [Spot(v) if v else None for v in node.results])
    return places


def _is_within(body: Function, others: Container[Function]) -> bool:
    return body.owner is not None and any(
        home(holder) in others for holder in enclosing(body.owner)
    )


class Places:
    """The names of a function. Its bodies are searched only for one that it lacks."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._outer = _places_in(function)

    @cached_property
    def _paths(self) -> dict[Function, str]:
        """For each body, the prefix that says that a name lies in it."""
        paths = {self._function: ""}
        for scope in nested_functions(self._function):
            for node in scope:
                taken: set[str] = set()
                for body in node.bodies:
                    label = unique_name(body.name, taken, {})
                    taken.add(label)
                    paths[body] = f"{paths[scope]}{node.name}/{label}/"
        return paths

    @cached_property
    def _inner(self) -> dict[str, dict[Function, Place]]:
        """Each body that has a name, by the plain name and by its path."""
        found: dict[str, dict[Function, Place]] = defaultdict(dict)
        for body in nested_functions(self._function)[1:]:
            for name, place in _places_in(body).items():
                found[name][body] = found[self._paths[body] + name][body] = place
        return dict(found)

    def find(self, name: str) -> Place:
        """Looks a name up.

        Raises GraphError unless it stands for one thing that can be captured.
        """
        place = self._outer.get(name)
        if place is not None and not isinstance(place.node, Storage):
            return place
        places = self._inner.get(name, {})
        bodies = [body for body in places if not _is_within(body, places)]
        if place is not None:
            advice = "name a node that reads it"
            if bodies:
                advice += f", or its namesake in a body: {self._choices(name, bodies)}"
            raise GraphError(f"'{name}' is an input or a constant; {advice}")
        if len(bodies) > 1:
            raise GraphError(
                f"'{name}' is in {len(bodies)} bodies; "
                f"pick one by its path: {self._choices(name, bodies)}"
            )
        if not bodies:
            hint = suggestion(name, {*self._outer, *self._inner})
            raise GraphError(
                f"function '{self._function.name}' has no node or value '{name}'{hint}"
            )
        return places[bodies[0]]

    def _choices(self, name: str, bodies: list[Function]) -> str:
        paths = [f"'{self._paths[body]}{name}'" for body in bodies[:_MOST_CHOICES]]
        if len(bodies) > _MOST_CHOICES:
            paths.append("...")
        return ", ".join(paths)


class Probe(Node):
    """Records a value in a body each time it runs.

    Its number, which lowering keeps, names its spot.
    """

    __slots__ = ()
    definition = NodeDef(
        "Probe",
        inputs=(InputDef("Value", "value"),),
        members=(MemberDef("Number", "number", "int"),),
    )


def add_probes(spots: Sequence[Spot]) -> None:
    """Adds a probe for each spot, where no later write can have changed its value."""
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
    """Whether the node runs a body at most once, which only its provider can say."""
    return provider_for(holder, home(holder).module).runs_once(holder)


def _bodies_around(node: Node) -> list[Function]:
    """Returns the bodies in which a node lies, from the outside in."""
    return [home(inner) for inner in reversed(list(enclosing(node))[:-1])]


class Probes:
    """The probes of a lowered function, for `count` spots, and the `bodies` around them."""

    def __init__(self, function: Function, count: int) -> None:
        self.count = count
        scopes = nested_functions(function) if count else []
        found = (node for scope in scopes for node in scope if isinstance(node, Probe))
        self._paths = {probe: _bodies_around(probe) for probe in found}
        self._copies: list[list[Probe]] = [[] for _ in range(count)]
        for probe in self._paths:
            self._copies[member_value(probe, 0)].append(probe)
        self.bodies = {body for path in self._paths.values() for body in path}
        self._branches = {b for b in self.bodies if b.owner and _runs_once(b.owner)}

    def _seen(self, probe: Node, path: Sequence[Function], frame: Frame) -> object:
        if not path:
            return frame.seen.pop(probe)
        body, *rest = path
        runs = [self._seen(probe, rest, inner) for inner in frame.calls.get(body, [])]
        if body in self._branches:
            return next(iter(runs), None)
        return runs

    def outermost(self, number: int) -> list[Node]:
        """Returns the nodes outside all bodies in which a spot is seen."""
        return list(map(outermost, self._copies[number]))

    def take(self, number: int, frame: Frame) -> object:
        """Removes from the frame what was seen at a spot, and returns it.

        An expansion that repeats a body counts as a loop.
        """
        seen = [self._seen(p, self._paths[p], frame) for p in self._copies[number]]
        return seen if len(seen) > 1 else next(iter(seen), None)
