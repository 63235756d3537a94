"""Gives an operator its backward, from its node's derivative or expansion."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from .._rewrite import Backprop, Splicer, erase_unused, is_random
from ..fx._internal import DTYPES, allow_expansion, may_draw
from ..graph import Function, GraphError, NodeDef
from ..graph.dims import NotKnown
from ..graph.queries import home
from ._calls import (
    Form,
    Shapes,
    Tensors,
    Types,
    add_inputs,
    example_size,
    on_device_of,
    refuse_forward_mode,
    returned_values,
    shapes_of,
    split_call,
    tensor_type,
    types_of,
)
from ._expansions import (
    MOST_KEPT,
    REDRAWN,
    Runner,
    by_torch_kernels,
    for_vaguest_types,
    pytorch_expansion,
    runner_for,
)
from ._schemas import member_arguments

_RESULT = "result"
_PLAIN = (torch.Tensor, torch.nn.Parameter)
# No member's name starts with an underscore.
_ARGUMENTS = (
    "Tensor?[] _inputs",
    "Tensor?[] _results",
    "Tensor?[] _grads",
    "int[] _lengths",
    "bool[] _wanted",
)


def _gradient_function(form: Form, types: Types, flags: Sequence[bool]) -> Function:
    """Builds the function that computes the gradients.

    `types` are those of the operands, of the results, and of the results' gradients. The
    function takes those that are not None. It has an output, named by its position, for
    each operand that `flags` says is wanted, and that a gradient reaches.
    """
    if any(t and t.elem_kind and DTYPES[t.elem_kind].is_complex for t in types):
        raise GraphError(
            "PyTorch needs the conjugate for complex numbers, which only an expansion "
            "to ATen operators gives, without a `derivative`"
        )
    count = len(flags)
    node = form.build(types[:count])
    function, returned = home(node), returned_values(node)
    allow_expansion(node)
    results = add_inputs(function, _RESULT, types[count : count + len(returned)])
    grads = add_inputs(function, "grad", types[count + len(returned) :])
    pairs = enumerate(zip(node.inputs, flags, strict=True))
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


@for_vaguest_types
def _prepare(
    form: Form, types: Types, wanted: Sequence[bool]
) -> tuple[Runner, list[int]]:
    function = _gradient_function(form, types, wanted)
    has_kernel = "torch" in form.definition.kernels
    run = (has_kernel and by_torch_kernels(function)) or runner_for(function)
    return run, [int(output.name) for output in function.outputs]


@lru_cache(MOST_KEPT * 4)
def _prepare_for(
    form: Form, shapes: Shapes, wanted: Sequence[bool]
) -> tuple[Runner, list[int]]:
    return _prepare(form, tuple(s and tensor_type(*s) for s in shapes), wanted)


def _leaves(returned: object) -> list[Any]:
    """Flattens an operator's results, or their gradients."""
    if not isinstance(returned, tuple | list):
        return [returned]
    return [part for item in returned for part in _leaves(item)]


def _is_eager(tensors: Tensors) -> bool:
    """Whether nothing traces, batches or differentiates what is computed from these."""
    if torch.compiler.is_compiling() or torch.is_grad_enabled():
        return False
    for tensor in tensors:
        if tensor is not None and not (
            type(tensor) in _PLAIN
            and torch._C._has_storage(tensor)
            and not tensor.is_meta
        ):
            return False
    return not torch._C._len_torch_dispatch_stack()


def _reads_results(
    form: Form, inputs: Tensors, results: Tensors, wanted: Sequence[bool]
) -> bool:
    """Whether the backward may read the results, which must then be kept."""
    if may_draw(form.definition):
        return True
    if not form.definition.has_derivative:
        return False
    types = types_of([*inputs, *results, *results])
    try:
        function = _gradient_function(form.with_sizes(example_size), types, wanted)
    except (GraphError, NotKnown):
        return True
    read = (input for input in function.inputs if input.result.num_uses)
    return any(input.name.startswith(_RESULT) for input in read)


def _checked_gradient(
    gradient: torch.Tensor | None, input: torch.Tensor
) -> torch.Tensor:
    if gradient is None:
        return input.new_zeros(input.shape)
    if gradient.shape != input.shape:
        raise GraphError(
            f"its derivative gave the shape {list(gradient.shape)} for an input of "
            f"{list(input.shape)}; `support.unbroadcast` undoes broadcasting"
        )
    return gradient.to(input.device, input.dtype)


def refuse_gradients(library: Any, operator: Any) -> None:
    """Has an operator that writes refuse autograd, which would go wrong silently."""

    def kernel(
        keys: torch.DispatchKeySet, /, *args: object, **kwargs: object
    ) -> object:
        tensors = (tensor for tensor in tree_leaves(args) if tensor is not None)
        if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
            raise GraphError(
                f"{operator.name()} has no gradient, since it overwrites an input; "
                "call it under torch.no_grad()"
            )
        with torch._C._AutoDispatchBelowAutograd():
            below = keys & torch._C._after_autograd_keyset
            return operator.redispatch(below, *args, **kwargs)

    # `custom_op` has taken the key for all devices, which these go before.
    for device in ("CPU", "CUDA", "MPS", "XPU"):
        library.impl(operator, kernel, f"Autograd{device}", with_keyset=True)


class Autograd:
    """The backward of one operator. That is a second operator, so it can be traced."""

    def __init__(self, definition: Callable[[], NodeDef], name: str) -> None:
        self._definition, self._name = definition, name
        self._keeps_results: dict[object, bool] = {}
        space, _, own = name.partition("::")
        arguments = ", ".join([*_ARGUMENTS, *member_arguments(definition())])
        self._operator = torch.library.custom_op(
            f"{space}::_{own}_backward",
            self._compute,
            mutates_args=(),
            schema=f"({arguments}) -> Tensor[]",
        )
        self._operator.register_fake(self._fake)
        self._operator.register_autograd(self._refuse_second_order)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            # The forward ran without autocast, wherever `backward` is called.
            with torch._C._DisableAutocast():
                yield
        except GraphError as error:
            raise GraphError(f"{self._name} has no gradient: {error}") from None

    def _compute(
        self,
        inputs: Tensors,
        results: Tensors,
        grads: Tensors,
        lengths: Sequence[int],
        wanted: Sequence[bool],
        /,
        **members: object,
    ) -> list[torch.Tensor]:
        """Computes a gradient for each wanted input."""
        form = Form(self._definition(), members, tuple(lengths))
        tensors = [*inputs, *results, *grads]
        with self._explained():
            run, reached = _prepare_for(form, shapes_of(tensors), tuple(wanted))
            outputs = run([tensor for tensor in tensors if tensor is not None])
            found = dict(zip(reached, on_device_of(inputs, outputs), strict=True))
            return [
                _checked_gradient(found.get(index), tensor)
                for index, tensor in enumerate(inputs)
                if tensor is not None and wanted[index]
            ]

    @staticmethod
    def _fake(inputs: Tensors, /, *rest: Any, **members: object) -> list[torch.Tensor]:
        pairs = zip(inputs, rest[-1], strict=True)
        return [t.new_empty(t.shape) for t, wanted in pairs if t is not None and wanted]

    def _refuse_second_order(self, ctx: object, *grads: object) -> None:
        raise GraphError(f"{self._name} has no second derivative")

    def setup_context(
        self,
        ctx: Any,
        inputs: Sequence[Any],
        output: object,
        keyword_only_inputs: Mapping[str, object] | None = None,
    ) -> None:
        """Keeps the results only if they are needed, so that others may overwrite them."""
        form, tensors = split_call(
            self._definition(), inputs, keyword_only_inputs or {}
        )
        wanted = [t is not None and t.requires_grad for t in tensors]
        ctx.form, ctx.wanted = form, wanted
        if form.lengths:
            self._refuse_gaps(inputs)
        results = _leaves(output)
        # The first answer serves for all members and sizes. At worst, a result that was
        # not kept is computed again, which only a random node cannot do.
        key = form.definition, *wanted
        if key not in self._keeps_results:
            self._keeps_results[key] = _reads_results(form, tensors, results, wanted)
        if not self._keeps_results[key]:
            results = [None] * len(results)
        ctx.save_for_backward(*tensors, *results)
        ctx.set_materialize_grads(False)

    def _refuse_gaps(self, inputs: Sequence[Any]) -> None:
        """Refuses a list with None in it, whose tensors would silently get no gradient."""
        for items in (argument for argument in inputs if isinstance(argument, list)):
            present = [tensor for tensor in items if tensor is not None]
            if len(present) < len(items) and any(t.requires_grad for t in present):
                raise GraphError(
                    f"{self._name} has no gradient for a list that has None in it"
                )

    def backward(self, ctx: Any, *given: object) -> tuple[object, ...]:
        """Returns a gradient, a list of them or None for each input."""
        form = ctx.form
        if form.definition is not self._definition():
            raise GraphError(f"{self._name} has been defined anew since its forward")
        saved, count = list(ctx.saved_tensors), len(ctx.wanted)
        inputs, results, grads = saved[:count], saved[count:], _leaves(given)
        found = None
        if not form.definition.has_derivative:
            # PyTorch differentiates an expansion to its own operators itself.
            with self._explained():
                if expansion := pytorch_expansion(form, inputs):
                    found = expansion.gradients(inputs, ctx.wanted, grads)
        if found is None:
            refuse_forward_mode(form.definition)
            arguments = inputs, results, grads, list(form.lengths), ctx.wanted
            # The dispatcher would take longer than a small kernel does.
            is_direct = "torch" in form.definition.kernels and _is_eager(saved + grads)
            compute = self._compute if is_direct else self._operator
            found = compute(*arguments, **form.members)
        rest = iter(found)
        flat = [next(rest) if is_wanted else None for is_wanted in ctx.wanted]
        # PyTorch takes a list with None in it for one argument that is no tensor.
        pairs = zip(form.by_field(flat), ctx.needs_input_grad, strict=False)
        return tuple(None if needed is False else field for field, needed in pairs)
