"""Finds what a name stands for, in a function or in the bodies within it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ..graph import Function, GraphError, Node, NodeValue, Storage, nested_functions
from ..graph._internal import (
    enclosing,
    home,
    operations,
    suggestion,
    unique_name,
    values_by_name,
)
from ._groups import as_made

_MOST_CHOICES = 6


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
    """The nodes in whose bodies `node` lies, from the inside out."""
    return list(enclosing(node))[1:]


def outermost(node: Node) -> Node:
    """The node itself, or the one outside all bodies that holds it."""
    return list(enclosing(node))[-1]


def _place_of_node(node: Node) -> Place:
    return Place(node, [Spot(value) if value else None for value in node.results])


def _places_in(scope: Function) -> dict[str, Place]:
    """A node's name wins over a value's."""
    values = {name: as_made(value) for name, value in values_by_name(scope).items()}
    places = {name: Place(v.node, [Spot(v)]) for name, v in values.items()}
    for save in scope.saves:
        # A body may hand back a value from around it, but only when it runs.
        if scope.owner is not None and save.input.node.function is not scope:
            places[save.placeholder.name] = Place(save, [Spot(save.input, save)])
    nodes = scope if scope.owner is None else operations(scope)
    return places | {node.name: _place_of_node(node) for node in nodes}


def _paths(function: Function) -> dict[Function, str]:
    """What goes before a name to say in which body it is."""
    paths = {function: ""}
    for scope in nested_functions(function):
        for node in scope:
            taken: set[str] = set()
            for body in node.bodies:
                label = unique_name(body.name, taken, {})
                taken.add(label)
                paths[body] = f"{paths[scope]}{node.name}/{label}/"
    return paths


def _functions_around(body: Function) -> Iterator[Function]:
    while body.owner is not None:
        body = home(body.owner)
        yield body


def _unshadowed(places: dict[Function, Place]) -> list[Function]:
    """The bodies that do not lie within another that has the name."""
    return [
        body
        for body in places
        if not any(outer in places for outer in _functions_around(body))
    ]


class Places:
    """The names of a function. Its bodies are searched only for one that it lacks."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._outer = _places_in(function)

    @cached_property
    def _paths(self) -> dict[Function, str]:
        return _paths(self._function)

    @cached_property
    def _inner(self) -> dict[str, dict[Function, Place]]:
        """By plain name and by path: each body that has the name."""
        found: dict[str, dict[Function, Place]] = defaultdict(dict)
        for body in nested_functions(self._function)[1:]:
            for name, place in _places_in(body).items():
                found[name][body] = found[self._paths[body] + name][body] = place
        return dict(found)

    def find(self, name: str) -> Place:
        """Raises GraphError unless the name stands for one thing that can be captured."""
        place = self._outer.get(name)
        if place is not None and not isinstance(place.node, Storage):
            return place
        places = self._inner.get(name, {})
        bodies = _unshadowed(places)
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
            raise self._unknown(name)
        return places[bodies[0]]

    def _choices(self, name: str, bodies: list[Function]) -> str:
        paths = [f"'{self._paths[body]}{name}'" for body in bodies[:_MOST_CHOICES]]
        if len(bodies) > _MOST_CHOICES:
            paths.append("...")
        return ", ".join(paths)

    def _unknown(self, name: str) -> GraphError:
        hint = suggestion(name, {*self._outer, *self._inner})
        return GraphError(
            f"function '{self._function.name}' has no node or value '{name}'{hint}"
        )
