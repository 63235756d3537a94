"""Runs a function, or looks inside one: `Session`, `run` and `capture`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from os import PathLike
from typing import Any

from .._folders import real_files
from .._rewrite import Splicer, can_lower, is_native, lower_with
from .._spec import DEFAULT_OPSETS
from ..graph import (
    Function,
    GraphError,
    Module,
    Node,
    Storage,
    VerificationError,
    execution_order,
    nested_functions,
)
from ..graph._internal import (
    clone_module,
    cut,
    function_of,
    local_storage,
    operand_problems,
    save_values,
)
from ..graph.queries import home, operations
from ._backends import (
    Engine,
    Feeds,
    Placement,
    Runner,
    is_from_torch,
    is_in_library,
    runs_by_reference,
    using_libraries,
)
from ._capture import Places, Probes, Spot, add_probes, holders_of, outermost
from ._feeds import FeedChecker, ShapeChecker
from ._mixed import MixedRunner
from ._seeds import reseed, seed_nodes, seeded


def _needs_no_lowering(node: Node) -> bool:
    return runs_by_reference(node) or is_native(node) or is_in_library(node)


def _lower(function: Function) -> None:
    nodes = [node for node in operations(function) if not runs_by_reference(node)]
    if all(node.definition.domain == "" and can_lower(node) for node in nodes):
        # These only borrow ONNX's domain, so its version in their file says nothing.
        function.module.opsets[""] = DEFAULT_OPSETS[""]
    splicer = Splicer(function.module)
    lower_with(function, splicer, _needs_no_lowering)


def _refuse_hidden(spots: Sequence[Spot]) -> None:
    for spot in spots:
        for holder in filter(runs_by_reference, holders_of(spot.node)):
            raise GraphError(
                f"cannot capture '{spot.value.name}': {holder._label} runs by its "
                "reference, which stands for its bodies"
            )


def _runner(
    function: Function,
    placement: Placement,
    probes: Probes,
    shares_cores: bool,
    is_trial: bool,
) -> Runner:
    if not function.saves and not probes.count:
        return lambda feeds: []
    [engine, *others] = placement.used()
    if others or engine is Engine.REFERENCE or probes.count:
        return MixedRunner(function, placement, probes)
    return engine.backend.prepare(function, shares_cores, is_trial)


def feed_check(function: Function) -> Callable[[Feeds], Feeds]:
    """Returns what checks feeds, and converts them for a runner."""
    check_types = FeedChecker(function).check
    further: list[Callable[[Feeds], None]] = []
    if is_from_torch(function):
        from ..fx._internal import Guards

        further.append(Guards(function).check_feeds)
    if (shapes := ShapeChecker(function)).nodes:
        further.append(shapes.check)
    if not further:
        return check_types

    def check(feeds: Feeds) -> Feeds:
        checked = check_types(feeds)
        for check_more in further:
            check_more({**feeds, **checked})
        return checked

    return check


def make_runnable(function: Function, spots: Sequence[Spot]) -> None:
    """Checks a function's edges, adds a probe for each spot, and lowers its nodes."""
    nodes = [n for f in nested_functions(function) for n in execution_order(f)]
    if problems := [p for node in nodes for p in operand_problems(node)]:
        raise VerificationError(problems)
    _refuse_hidden(spots)
    add_probes(spots)
    _lower(function)


class Program:
    """A function, which it takes over, ready to run: `run(check(feeds))` gives the outputs.

    With `seed_names`, random nodes draw as in any other program with these names.
    With `seed`, what onnxruntime draws depends on that number alone.
    What was seen at each of the `spots`, which are in bodies, follows the outputs.
    With `shares_cores`, other work comes between the runs, so no idle thread may spin.
    With `is_trial`, it runs only a few times on small inputs, so it had better start fast.
    """

    def __init__(
        self,
        function: Function,
        seed_names: Collection[str] | None = None,
        spots: Sequence[Spot] = (),
        shares_cores: bool = False,
        seed: int | None = None,
        is_trial: bool = False,
    ) -> None:
        self.names = [output.name for output in function.outputs]
        self.check = feed_check(function)
        make_runnable(function, spots)
        if seed is not None:
            reseed(function, seed)
        placement, probes = Placement(function), Probes(function, len(spots))
        if seed_names is not None:
            seed_nodes(function, seed_names)
        self.run = _runner(function, placement, probes, shares_cores, is_trial)
        if seed_names is not None:
            self.run = seeded(self.run, placement)


def as_function(x: Function | Module) -> Function:
    """Returns the function, or a module's `main`. Raises GraphError for a body."""
    function = function_of(x)
    if function not in function.module.functions:
        raise GraphError(
            f"'{function.name}' is a body; run the function that holds its node"
        )
    return function


def scratch_copy(function: Function) -> Function:
    """Returns a copy in a module of its own, so that the caller's stays as it is."""
    return clone_module(function.module, only=function).main


def _twin(node: Node, clones: Mapping[str, Node]) -> Node:
    """Finds the copy of a node at any depth, given those of the outermost nodes by name."""
    body = home(node)
    if body.owner is None:
        return clones[node.name]
    twin = _twin(body.owner, clones).bodies[body.owner.bodies.index(body)]
    if isinstance(node, Storage):
        return next(item for item in local_storage(twin) if item.name == node.name)
    return twin.node(node.name)


def _moved(spot: Spot, clones: Mapping[str, Node]) -> Spot:
    twin = _twin(spot.node, clones)
    if spot.reader is None:
        return Spot(twin.results[spot.value.index])
    value = twin.inputs[spot.reader.inputs.index(spot.value)]
    assert value is not None
    return Spot(value, twin)


def cut_at(function: Function, spots: Sequence[Spot]) -> tuple[Function, list[Spot]]:
    """Returns a copy of only what some spots need, and where they are in it."""
    scratch = scratch_copy(function)
    roots = {scratch.node(outermost(spot.node).name): None for spot in spots}
    mapping = cut(scratch, list(roots), "capture")
    clones = {root.name: mapping[root] for root in roots}
    return home(next(iter(clones.values()))), [_moved(spot, clones) for spot in spots]


class Watcher:
    """Runs only what the spots need, and gives what was seen at each."""

    def __init__(
        self,
        function: Function,
        spots: Iterable[Spot],
        seed_names: Collection[str] | None = None,
    ) -> None:
        unique = list(dict.fromkeys(spots))
        outer = [spot for spot in unique if spot.node in function]
        inner = [spot for spot in unique if spot.node not in function]
        self._spots = outer + inner
        if not unique:
            return
        target, moved = cut_at(function, self._spots)
        following: dict[Node, Node] = dict(pairwise(target))
        for value, _ in moved[: len(outer)]:
            save_values(target, [value], following.get(value.node))
        self._program = Program(target, seed_names, moved[len(outer) :])

    def run(self, feeds: Feeds) -> dict[Spot, object]:
        """Returns copies of what was seen, which no later write has reached."""
        if not self._spots:
            return {}
        found = self._program.run(self._program.check(feeds))[-len(self._spots) :]
        return dict(zip(self._spots, found, strict=True))


class Session:
    """Prepares a copy of a function once, for any number of runs.

    `capture` names the nodes and values that the method `capture` returns.
    `libraries` are files of custom operators for onnxruntime, which then compute the
    nodes that they have. Raises GraphError for a name that is unknown or ambiguous, or
    a graph that cannot run, and OSError for a library that is missing.
    """

    def __init__(
        self,
        function: Function | Module,
        capture: Iterable[str] = (),
        *,
        libraries: Iterable[str | PathLike[str]] = (),
    ) -> None:
        function = as_function(function)
        self._function = scratch_copy(function)
        self._libraries = real_files(libraries)
        self._spots: dict[str, list[Spot | None]] = {}
        if names := [capture] if isinstance(capture, str) else list(capture):
            places = Places(function)
            self._spots = {name: places.find(name).spots for name in names}
        present = [spot for spots in self._spots.values() for spot in spots if spot]
        with using_libraries(self._libraries):
            self._watcher = Watcher(function, present)
            # Whoever captures may never ask for the outputs, which need more of the graph.
            if not names:
                self._program = Program(self._function)

    @cached_property
    def _program(self) -> Program:
        return Program(scratch_copy(self._function))

    def run(self, feeds: Feeds) -> dict[str, Any]:
        """Runs the function on `feeds`, and returns its outputs by name.

        `feeds` maps input names to arrays, which are never changed. Raises GraphError
        if they do not fit the inputs.
        """
        if not self._libraries:
            return self._run(feeds)
        with using_libraries(self._libraries):
            return self._run(feeds)

    def _run(self, feeds: Feeds) -> dict[str, Any]:
        program = self._program
        outputs = program.run(program.check(feeds))
        return dict(zip(program.names, outputs))  # noqa: B905 - a keyword is slow

    def capture(self, feeds: Feeds) -> dict[str, list[Any]]:
        """Runs the function, and returns the values that the session was made to capture.

        The result has the same form as that of the function `capture`.
        """
        with using_libraries(self._libraries):
            found = self._watcher.run(feeds)
        return {
            name: [spot and found[spot] for spot in spots]
            for name, spots in self._spots.items()
        }


def run(function: Function | Module, feeds: Feeds) -> dict[str, Any]:
    """Runs a function, or a module's `main`, and returns its outputs by name.

    `feeds` maps input names to arrays, which are never changed. Raises GraphError if
    they do not fit the inputs, or if the graph cannot run.
    """
    return Session(function).run(feeds)


def capture(
    function: Function | Module, feeds: Feeds, names: Iterable[str]
) -> dict[str, list[Any]]:
    """Runs a function once, and returns copies of the values inside it that you name.

    Each name maps to a list: the results of that node, or that one value. A name may be
    in a body. Each loop around it makes an entry a list by iteration. An omitted result
    is None, and so is one in a branch that did not run.

    Raises GraphError for a name that is unknown or ambiguous, or a graph that cannot run.
    """
    return Session(function, names).capture(feeds)
