"""Runs a function, or looks inside one."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any

from .._rewrite import can_lower
from .._spec import DEFAULT_OPSETS
from ..graph import (
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    execution_order,
    nested_functions,
)
from ..graph._internal import (
    clone_module,
    cut,
    function_of,
    home,
    is_listed,
    operand_problems,
    operations,
    raise_any,
    save_values,
)
from ..passes import lower
from ._backends import Feeds, for_function, needs_torch
from ._feeds import checked_feeds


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


def _run_in_place(
    function: Function, feeds: Feeds, seed_names: Collection[str] | None
) -> list[object]:
    """With `seed_names`, random nodes draw as in any other run with these names."""
    nodes = [node for f in nested_functions(function) for node in execution_order(f)]
    raise_any(problem for node in nodes for problem in operand_problems(node))
    function.inputs = [
        p for p in function.inputs if p.result.num_uses or p.name in feeds
    ]
    feeds = checked_feeds(function, feeds)
    if all(n.definition.domain == "" and can_lower(n) for n in operations(function)):
        # These only borrow ONNX's domain, so its version in their file says nothing.
        function.module.opsets[""] = DEFAULT_OPSETS[""]
    lower(function)
    backend = for_function(function)
    if not function.saves:
        return []
    if seed_names is None:
        return backend.run(function, feeds)
    from ._seeds import seed_nodes, seeded_torch

    if needs_torch(function):
        with seeded_torch():
            return backend.run(function, feeds)
    seed_nodes(function, seed_names)
    return backend.run(function, feeds)


def output_values(
    function: Function,
    feeds: Feeds,
    seed_names: Collection[str] | None = None,
) -> dict[str, object]:
    """The outputs by name, from a run of a copy."""
    function = scratch_copy(function)
    names = [output.name for output in function.outputs]
    return dict(zip(names, _run_in_place(function, feeds, seed_names), strict=True))


def run(function: Function | Module, feeds: Feeds) -> dict[str, Any]:
    """Output name -> array. The feeds are never changed."""
    return output_values(as_function(function), feeds)


def capture_values(
    function: Function,
    feeds: Feeds,
    values: Sequence[NodeValue],
    seed_names: Collection[str] | None = None,
) -> list[object]:
    """Each value as it was when its node had just run."""
    if not values:
        return []
    scratch = scratch_copy(function)
    originals = {value.node: scratch.node(value.node.name) for value in values}
    mapping = cut(scratch, list(originals.values()), "capture")
    clones = [mapping[originals[value.node]].results[value.index] for value in values]
    target = home(clones[0].node)
    following: dict[Node, Node] = dict(pairwise(target))
    saves = [
        save_values(target, [value], following.get(value.node))[0] for value in clones
    ]
    outputs = _run_in_place(target, feeds, seed_names)
    by_save = dict(zip(target.saves, outputs, strict=True))
    return [by_save[save] for save in saves]


def capture(
    function: Function | Module, feeds: Feeds, names: Iterable[str]
) -> dict[str, list[Any]]:
    """Node name -> copies of its results, from one run. An omitted result is None."""
    function = as_function(function)
    if isinstance(names, str):
        names = [names]
    nodes = [function.node(name) for name in dict.fromkeys(names)]
    values = [value for node in nodes for value in node.results if value]
    found = dict(zip(values, capture_values(function, feeds, values), strict=True))
    return {node.name: [found.get(value) for value in node.results] for node in nodes}
