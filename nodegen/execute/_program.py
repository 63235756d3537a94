"""A function that is ready to run."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from .._rewrite import Splicer, can_lower, lower_with
from .._spec import DEFAULT_OPSETS
from ..graph import Function, GraphError, execution_order, nested_functions
from ..graph._internal import operand_problems, operations, raise_any
from ._backends import Feeds, Runner, is_from_torch
from ._feeds import FeedChecker
from ._mixed import MixedRunner
from ._placement import Engine, Placement, runs_by_reference
from ._places import Spot, holders_of
from ._probes import Probes, add_probes
from ._seeds import reseed, seed_nodes, seeded


def _lower(function: Function) -> None:
    nodes = [node for node in operations(function) if not runs_by_reference(node)]
    if all(node.definition.domain == "" and can_lower(node) for node in nodes):
        # These only borrow ONNX's domain, so its version in their file says nothing.
        function.module.opsets[""] = DEFAULT_OPSETS[""]
    lower_with(function, Splicer(function.module), keep=runs_by_reference)


def _refuse_hidden(spots: Sequence[Spot]) -> None:
    for spot in spots:
        for holder in filter(runs_by_reference, holders_of(spot.node)):
            raise GraphError(
                f"cannot capture '{spot.value.name}': {holder._label} runs by its "
                "reference, which stands for its bodies"
            )


def _runner(
    function: Function, placement: Placement, probes: Probes, shares_cores: bool = False
) -> Runner:
    if not function.saves and not probes.count:
        return lambda feeds: []
    [engine, *others] = placement.used()
    if others or engine is Engine.REFERENCE or probes.count:
        return MixedRunner(function, placement, probes)
    return engine.backend.prepare(function, shares_cores)


def _feed_check(function: Function) -> Callable[[Feeds], Feeds]:
    check_types = FeedChecker(function).check
    if not is_from_torch(function):
        return check_types
    from ..fx._internal import Guards

    guards = Guards(function)

    def check(feeds: Feeds) -> Feeds:
        checked = check_types(feeds)
        guards.check_feeds({**feeds, **checked})
        return checked

    return check


class Program:
    """It takes `function` over. `run(check(feeds))` gives the outputs in order.

    With `seed_names`, random nodes draw as in any other program with these names.
    With `seed`, what onnxruntime draws depends on that number alone.
    What was seen at each of the `spots`, which are in bodies, follows the outputs.
    With `shares_cores`, other work comes between the runs, so no idle thread may spin.
    """

    def __init__(
        self,
        function: Function,
        seed_names: Collection[str] | None = None,
        spots: Sequence[Spot] = (),
        shares_cores: bool = False,
        seed: int | None = None,
    ) -> None:
        nodes = [n for f in nested_functions(function) for n in execution_order(f)]
        raise_any(problem for node in nodes for problem in operand_problems(node))
        self.names = [output.name for output in function.outputs]
        self.check = _feed_check(function)
        _refuse_hidden(spots)
        add_probes(spots)
        _lower(function)
        if seed is not None:
            reseed(function, seed)
        placement, probes = Placement(function), Probes(function, len(spots))
        if seed_names is None:
            self.run = _runner(function, placement, probes, shares_cores)
            return
        seed_nodes(function, seed_names)
        self.run = seeded(_runner(function, placement, probes), placement)
