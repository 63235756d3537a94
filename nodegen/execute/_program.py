"""A function that is ready to run."""

from __future__ import annotations

from collections.abc import Collection

from .._rewrite import Splicer, can_lower, lower_with
from .._spec import DEFAULT_OPSETS
from ..graph import Function, execution_order, nested_functions
from ..graph._internal import operand_problems, operations, raise_any
from ._backends import Runner
from ._feeds import FeedChecker
from ._mixed import MixedRunner
from ._placement import Engine, Placement, runs_by_reference


def _lower(function: Function) -> None:
    nodes = [node for node in operations(function) if not runs_by_reference(node)]
    if all(node.definition.domain == "" and can_lower(node) for node in nodes):
        # These only borrow ONNX's domain, so its version in their file says nothing.
        function.module.opsets[""] = DEFAULT_OPSETS[""]
    lower_with(function, Splicer(function.module), keep=runs_by_reference)


def _runner(function: Function, placement: Placement) -> Runner:
    if not function.saves:
        return lambda feeds: []
    [engine, *others] = placement.used()
    if others or engine is Engine.REFERENCE:
        return MixedRunner(function, placement)
    return engine.backend.prepare(function)


class Program:
    """It takes `function` over. `run(check(feeds))` gives the outputs in order.

    With `seed_names`, random nodes draw as in any other program with these names.
    """

    def __init__(
        self, function: Function, seed_names: Collection[str] | None = None
    ) -> None:
        nodes = [n for f in nested_functions(function) for n in execution_order(f)]
        raise_any(problem for node in nodes for problem in operand_problems(node))
        self.names = [output.name for output in function.outputs]
        self.check = FeedChecker(function).check
        _lower(function)
        placement = Placement(function)
        if seed_names is None:
            self.run = _runner(function, placement)
            return
        from ._seeds import seed_nodes, seeded

        seed_nodes(function, seed_names)
        self.run = seeded(_runner(function, placement), placement)
