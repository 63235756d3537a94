"""Runs a function, or looks inside one."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from ..graph import Function, GraphError, Module, Node, NodeValue
from ..graph._internal import (
    clone_module,
    cut,
    function_of,
    home,
    is_listed,
    save_values,
)
from ._backends import Feeds
from ._program import Program


def as_function(x: Function | Module) -> Function:
    """The function, or a module's `main`. Raises GraphError for a body."""
    function = function_of(x)
    if not is_listed(function):
        raise GraphError(
            f"'{function.name}' is a body; run the function that holds its node"
        )
    return function


def scratch_copy(function: Function) -> Function:
    """A copy in a module of its own, so that the caller's stays as it is."""
    return clone_module(function.module, only=function).main


def output_values(
    function: Function, feeds: Feeds, seed_names: Collection[str]
) -> dict[str, object]:
    """The outputs by name, from a seeded run of a copy."""
    program = Program(scratch_copy(function), seed_names)
    return dict(zip(program.names, program.run(program.check(feeds)), strict=True))


def _saving(function: Function, values: Sequence[NodeValue]) -> Function:
    """A copy of what `values` need. Its last outputs are these, as they were made."""
    scratch = scratch_copy(function)
    originals = {value.node: scratch.node(value.node.name) for value in values}
    mapping = cut(scratch, list(originals.values()), "capture")
    clones = [mapping[originals[value.node]].results[value.index] for value in values]
    target = home(clones[0].node)
    following: dict[Node, Node] = dict(pairwise(target))
    for value in clones:
        save_values(target, [value], following.get(value.node))
    return target


def capture_values(
    function: Function,
    feeds: Feeds,
    values: Sequence[NodeValue],
    seed_names: Collection[str] | None = None,
) -> list[object]:
    """Each value as it was when its node had just run."""
    if not values:
        return []
    program = Program(_saving(function, values), seed_names)
    return program.run(program.check(feeds))[-len(values) :]


class Session:
    """A copy of a function, prepared once for any number of runs.

    `capture` names the nodes for the method of that name. Raises GraphError for a name
    that no node has, or a graph that cannot run.
    """

    def __init__(
        self, function: Function | Module, capture: Iterable[str] = ()
    ) -> None:
        function = as_function(function)
        self._function = scratch_copy(function)
        self._captures = _Captures(function, capture)
        # Whoever captures may never ask for the outputs, which need more of the graph.
        if not self._captures.results:
            self._program = Program(self._function)

    @cached_property
    def _program(self) -> Program:
        return Program(scratch_copy(self._function))

    def run(self, feeds: Feeds) -> dict[str, Any]:
        """Output name -> array. The feeds are never changed."""
        program = self._program
        outputs = program.run(program.check(feeds))
        return dict(zip(program.names, outputs))  # noqa: B905 - a keyword is slow

    def capture(self, feeds: Feeds) -> dict[str, list[Any]]:
        """Node name -> copies of its results. An omitted result is None."""
        return self._captures.run(feeds)


class _Captures:
    """Runs only what the named nodes need."""

    def __init__(self, function: Function, names: Iterable[str]) -> None:
        if isinstance(names, str):
            names = [names]
        self.results = {name: function.node(name).results for name in names}
        self._values = [v for results in self.results.values() for v in results if v]
        self._program = None
        if self._values:
            self._program = Program(_saving(function, self._values))

    def run(self, feeds: Feeds) -> dict[str, list[Any]]:
        found: dict[NodeValue | None, object] = {}
        if program := self._program:
            outputs = program.run(program.check(feeds))[-len(self._values) :]
            found.update(zip(self._values, outputs, strict=True))
        return {name: list(map(found.get, rs)) for name, rs in self.results.items()}


def run(function: Function | Module, feeds: Feeds) -> dict[str, Any]:
    """Output name -> array. The feeds are never changed."""
    return Session(function).run(feeds)


def capture(
    function: Function | Module, feeds: Feeds, names: Iterable[str]
) -> dict[str, list[Any]]:
    """Node name -> copies of its results, from one run. An omitted result is None."""
    return _Captures(as_function(function), names).run(feeds)
