"""Computes the gradients of one call, from its node's derivative or expansion."""

from __future__ import annotations

from typing import NamedTuple

import torch

from .._rewrite import Backprop, Splicer, erase_unused, is_random
from ..fx._internal import DTYPES, allow_expansion, own_results
from ..graph import Function, GraphError, Node, NodeDef, NodeValue
from ..graph._internal import NotKnown, field_results, home
from ._forms import Form, Tensors, add_inputs, example_types
from ._graphs import Preparations, Runner, Types, on_device_of, runner_for

REDRAWN = "its expansion would draw other random numbers; give it a `derivative`"
_RESULT = "result"


class Question(NamedTuple):
    """`form` lacks its types. `wanted` has a flag for each operand."""

    form: Form
    wanted: tuple[bool, ...]

    @property
    def definition(self) -> NodeDef:
        """That of the node."""
        return self.form.definition


def returned_values(node: Node) -> list[NodeValue | None]:
    """One for each tensor, or None, that the operator gives."""
    groups, values = field_results(node), list[NodeValue | None]()
    for group in (groups[index] for index in own_results(node.definition)):
        values += group if isinstance(group, tuple) else [group]
    return values


def gradient_function(question: Question, types: Types) -> Function:
    """`types` are those of the operands, of the results, and of the results' gradients.

    The function takes those that are not None. It has an output, named by its position,
    for each wanted operand that a gradient reaches.
    """
    if any(t and t.elem_kind and DTYPES[t.elem_kind].is_complex for t in types):
        raise GraphError(
            "PyTorch needs the conjugate for complex numbers, which only an expansion "
            "to ATen operators gives, without a `derivative`"
        )
    count = len(question.wanted)
    node = question.form._replace(types=types[:count]).build()
    function, returned = home(node), returned_values(node)
    allow_expansion(node)
    results = add_inputs(function, _RESULT, types[count : count + len(returned)])
    grads = add_inputs(function, "grad", types[count + len(returned) :])
    pairs = enumerate(zip(node.inputs, question.wanted, strict=True))
    wanted = {index: value for index, (value, flag) in pairs if value and flag}

    backprop = Backprop(
        function, Splicer(function.module), [node], use_grad_classes=False
    )
    backprop.mark_active([node], wanted.values())
    for value, grad in zip(returned, grads, strict=True):
        if value is not None and grad is not None:
            backprop.add_gradient(value, grad)
    draws = is_random(node)
    backprop.run([node])
    if draws and node.function is None:
        raise GraphError(REDRAWN)
    for index, value in wanted.items():
        if backprop.has_gradient(value):
            function.create_save(str(index), backprop.get_gradient(value))
    for value, saved in zip(returned, results, strict=True):
        if value is not None and saved is not None and node.function is not None:
            value.type_unsafe_replace_all_uses_with(saved)
    erase_unused(function)
    return function


def _prepare(question: Question, types: Types) -> tuple[Runner, list[int]]:
    function = gradient_function(question, types)
    return runner_for(function), [int(output.name) for output in function.outputs]


_GRADIENTS = Preparations(_prepare)


def needs_results(question: Question, inputs: Types, results: Types) -> bool:
    """Whether the derivative may read the results, which must then be kept."""
    if not question.definition.has_derivative:
        return False
    try:
        function = gradient_function(question, (*inputs, *results, *results))
    except (GraphError, NotKnown):
        return True
    read = (input for input in function.inputs if input.result.num_uses)
    return any(input.name.startswith(_RESULT) for input in read)


def gradients(
    question: Question, inputs: Tensors, results: Tensors, grads: Tensors
) -> list[torch.Tensor]:
    """One for each wanted input. Raises GraphError if the node has none."""
    tensors = [*inputs, *results, *grads]
    run, reached = _GRADIENTS.get(question, example_types(tensors))
    outputs = run([tensor for tensor in tensors if tensor is not None])
    found = dict(zip(reached, on_device_of(inputs, outputs), strict=True))
    return [
        _fitted(found.get(index), tensor)
        for index, tensor in enumerate(inputs)
        if tensor is not None and question.wanted[index]
    ]


def _fitted(gradient: torch.Tensor | None, input: torch.Tensor) -> torch.Tensor:
    if gradient is None:
        return input.new_zeros(input.shape)
    if gradient.shape != input.shape:
        raise GraphError(
            f"its derivative gave the shape {list(gradient.shape)} for an input of "
            f"{list(input.shape)}; `support.unbroadcast` undoes broadcasting"
        )
    return gradient.to(input.device, input.dtype)
