"""Builds the gradient of a function as another function."""

from __future__ import annotations

from collections.abc import Iterable

from .._collections import unique_name
from .._rewrite import Backprop, Splicer, erase_unused, is_continuous
from .._wording import suggestion
from ..graph import Function, GraphError, Module, NodeValue, Operand, execution_order
from ..graph._internal import function_of, keep_type, outputs_by_name
from ..graph.abi import value_of
from ..graph.queries import may_write, values_by_name


def _targets(function: Function, wrt: Iterable[str | Operand]) -> dict[str, NodeValue]:
    """Returns the values that `wrt` means, by the names that their gradients get."""
    # A node with one result may stand for it, unless a value has its name.
    named = {node.name: node.results[0] for node in function if len(node.results) == 1}
    named |= values_by_name(function)
    targets = {}
    for item in wrt:
        if not isinstance(item, str):
            value = value_of(item)
            targets[value.name] = value
        elif item in named:
            value = targets[item] = named[item]
        else:
            raise GraphError(
                f"'{function.name}' has no input, constant or value '{item}'"
                + suggestion(item, named)
            )
        if not is_continuous(value.elem_kind):
            raise GraphError(
                f"{value!r} is not of a floating-point type, so it has no gradient"
            )
    return targets


def _add_gradients(
    function: Function, of: NodeValue, targets: dict[str, NodeValue]
) -> None:
    nodes = execution_order(function)
    # Saves follow their values through expansions, so they hold on to the targets.
    taken = outputs_by_name(function)
    saves = [
        function.create_save(unique_name(f"grad_{name}", taken, {}), value)
        for name, value in targets.items()
    ]
    backprop = Backprop(function, Splicer(function.module), nodes)
    backprop.mark_active(nodes, targets.values())
    if of in backprop.active:
        backprop.add_gradient(of, backprop.ones_like(of))
    backprop.run(nodes)
    for save, value in zip(saves, targets.values(), strict=True):
        if backprop.has_gradient(value):
            gradient = backprop.get_gradient(value)
        else:
            gradient = backprop.zeros_like(save.input)
        function.erase(save)
        output = function.create_save(save.placeholder.name, gradient).output
        keep_type(output, value.type)
    forward = set(nodes)
    erase_unused(node for node in function if node not in forward)


def differentiate(
    function: Function | Module, of: str, wrt: Iterable[str | Operand]
) -> Function:
    """Returns a copy of `function` that also computes gradients.

    For each input, constant or value named in `wrt`, the copy has an output
    `grad_<name>`: the gradient of the sum of the output `of`. Raises GraphError if a
    node on the way has no derivative.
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
    if isinstance(wrt, str):
        wrt = [wrt]
    targets = _targets(function, wrt)
    copies: dict[NodeValue, NodeValue] = {}
    result = function.clone(f"{function.name}_grad", copies)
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
