"""Builds the gradient of a function as another function."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._rewrite import Backprop, Splicer, erase_unused, is_continuous
from ..graph import Function, GraphError, Module, NodeValue, execution_order
from ..graph._internal import (
    checked_value,
    clone_function,
    function_of,
    may_write,
    suggestion,
    unique_name,
)


def _values_by_name(function: Function) -> dict[str, NodeValue]:
    named = {node.name: node.results[0] for node in function if len(node.results) == 1}
    named |= {save.placeholder.name: save.input for save in function.saves}
    named |= {value.name: value for node in function for value in node.results if value}
    return named | {
        name: s.result for name, s in function.module._storage.by_name.items()
    }


def _targets(function: Function, wrt: Iterable[Any]) -> dict[str, NodeValue]:
    named, targets = _values_by_name(function), {}
    for item in wrt:
        if isinstance(item, str) and item not in named:
            raise GraphError(
                f"'{function.name}' has no input, constant or value '{item}'{suggestion(item, named)}"
            )
        value = named[item] if isinstance(item, str) else checked_value(item)
        if not is_continuous(value.elem_kind):
            raise GraphError(
                f"{value!r} is not of a floating-point type, so it has no gradient"
            )
        targets[item if isinstance(item, str) else value.name] = value
    return targets


def _add_gradients(
    function: Function, of: NodeValue, targets: dict[str, NodeValue]
) -> None:
    nodes = execution_order(function)
    # Saves follow their values through expansions, so they hold on to the targets.
    taken = function._outputs.by_name
    saves = [
        function.create_save(unique_name(f"grad_{name}", taken, {}), value)
        for name, value in targets.items()
    ]
    backprop = Backprop(function, Splicer(function.module), nodes)
    backprop.mark_active(nodes, targets.values())
    if of in backprop.active:
        backprop.add_gradient(of, backprop.filled(of, "ones_like"))
    backprop.run(nodes)
    for save, value in zip(saves, targets.values(), strict=True):
        gradient = (
            backprop.get_gradient(value)
            if backprop.has_gradient(value)
            else backprop.filled(save.input, "zeros_like")
        )
        function.erase(save)
        function.create_save(save.placeholder.name, gradient).output.set_type_unsafe(
            value.type
        )
    forward = set(nodes)
    erase_unused(node for node in function if node not in forward)


def differentiate(function: Function | Module, of: str, wrt: Iterable[Any]) -> Function:
    """A copy of `function` with an output `grad_<name>` for each name in `wrt`.

    That is the gradient of the sum of the output `of`, for an input, constant or value.
    """
    function = function_of(function)
    outputs = {save.placeholder.name: save.input for save in function.saves}
    if of not in outputs:
        raise GraphError(
            f"'{function.name}' has no output '{of}'{suggestion(of, outputs)}"
        )
    if not is_continuous(outputs[of].elem_kind):
        raise GraphError(f"the output '{of}' is not of a floating-point type")
    if may_write(function):
        raise GraphError(
            f"'{function.name}' has in-place writes, which cannot be differentiated"
        )
    targets = _targets(function, [wrt] if isinstance(wrt, str) else wrt)
    copies: dict[NodeValue, NodeValue] = {}
    result = clone_function(function, f"{function.name}_grad", copies)
    try:
        _add_gradients(
            result,
            copies.get(outputs[of], outputs[of]),
            {n: copies.get(v, v) for n, v in targets.items()},
        )
    except GraphError:
        function.module.erase(result)
        raise
    return result
