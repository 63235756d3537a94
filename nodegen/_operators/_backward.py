"""Gives an operator its backward, from its node's derivative or expansion."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch

from .._rewrite import Backprop, Splicer, erase_unused, is_random
from ..fx._internal import DTYPES, allow_expansion, may_draw
from ..graph import Function, GraphError, NodeDef
from ..graph.dims import NotKnown
from ..graph.queries import home
from ._calls import (
    Form,
    Members,
    Tensors,
    Types,
    add_inputs,
    by_field,
    example_size,
    example_types,
    flattened,
    map_sizes,
    on_device_of,
    refuse_forward_mode,
    returned_values,
)
from ._expansions import REDRAWN, PreparedCache, Runner, pytorch_expansion, runner_for
from ._schemas import member_arguments

_RESULT = "result"
# No member's name starts with an underscore.
_ARGUMENTS = (
    "Tensor?[] _inputs",
    "Tensor?[] _results",
    "Tensor?[] _grads",
    "int[] _lengths",
    "bool[] _wanted",
)


class _Request(NamedTuple):
    """Which gradients are wanted of a call, with a flag for each operand.

    `form` lacks its types.
    """

    form: Form
    wanted: tuple[bool, ...]

    @property
    def definition(self) -> NodeDef:
        """The node's definition."""
        return self.form.definition


def _gradient_function(request: _Request, types: Types) -> Function:
    """Builds the function that computes the gradients.

    `types` are those of the operands, of the results, and of the results' gradients. The
    function takes those that are not None. It has an output, named by its position, for
    each wanted operand that a gradient reaches.
    """
    if any(t and t.elem_kind and DTYPES[t.elem_kind].is_complex for t in types):
        raise GraphError(
            "PyTorch needs the conjugate for complex numbers, which only an expansion "
            "to ATen operators gives, without a `derivative`"
        )
    count = len(request.wanted)
    node = request.form._replace(types=types[:count]).build()
    function, returned = home(node), returned_values(node)
    allow_expansion(node)
    results = add_inputs(function, _RESULT, types[count : count + len(returned)])
    grads = add_inputs(function, "grad", types[count + len(returned) :])
    pairs = enumerate(zip(node.inputs, request.wanted, strict=True))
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


def _prepare(request: _Request, types: Types) -> tuple[Runner, list[int]]:
    function = _gradient_function(request, types)
    return runner_for(function), [int(output.name) for output in function.outputs]


_GRADIENTS = PreparedCache(_prepare)


def _reads_results(request: _Request, inputs: Types, results: Types) -> bool:
    """Whether the derivative may read the results, which must then be kept."""
    if not request.definition.has_derivative:
        return False
    try:
        function = _gradient_function(request, (*inputs, *results, *results))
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


def _gradients(
    request: _Request, inputs: Tensors, results: Tensors, grads: Tensors
) -> list[torch.Tensor]:
    """Computes a gradient for each wanted input. Raises GraphError if there is none."""
    tensors = [*inputs, *results, *grads]
    run, reached = _GRADIENTS.get(request, example_types(tensors))
    outputs = run([tensor for tensor in tensors if tensor is not None])
    found = dict(zip(reached, on_device_of(inputs, outputs), strict=True))
    return [
        _checked_gradient(found.get(index), tensor)
        for index, tensor in enumerate(inputs)
        if tensor is not None and request.wanted[index]
    ]


def _flat(given: Any) -> list[torch.Tensor | None]:
    if isinstance(given, list | tuple):
        return [leaf for item in given for leaf in _flat(item)]
    return [given]


def refuse_gradients(library: Any, operator: Any) -> None:
    """Has an operator that writes refuse autograd, which would go wrong silently."""

    def kernel(
        keys: torch.DispatchKeySet, /, *args: object, **kwargs: object
    ) -> object:
        tensors = (tensor for tensor in _flat(args) if tensor is not None)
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
        self._current, self._name = definition, name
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

    @property
    def _definition(self) -> NodeDef:
        return self._current()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            # The forward ran without autocast, wherever `backward` is called.
            with torch._C._DisableAutocast():
                yield
        except GraphError as error:
            raise GraphError(f"{self._name} has no gradient: {error}") from None

    def _form(self, members: Mapping[str, object], lengths: Sequence[int]) -> Form:
        return Form(self._definition, Members(members), tuple(lengths), ())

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
        request = _Request(self._form(members, lengths), tuple(wanted))
        with self._explained():
            return _gradients(request, inputs, results, grads)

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
        tensors, ctx.lengths = flattened(self._definition, inputs)
        ctx.definition, ctx.members = self._definition, keyword_only_inputs or {}
        ctx.wanted = [t is not None and t.requires_grad for t in tensors]
        if ctx.lengths:
            self._refuse_gaps(inputs)
        results = _flat(output)
        if not self._needs_results(ctx, tensors, results):
            results = [None] * len(results)
        ctx.save_for_backward(*tensors, *results)
        ctx.set_materialize_grads(False)

    def _needs_results(self, ctx: Any, inputs: Tensors, results: Tensors) -> bool:
        """Whether the results must be kept for the backward.

        The first answer serves for all members and sizes. At worst, a result that was not
        kept is computed again, which only a random node cannot do.
        """
        definition = self._definition
        key = definition, *ctx.wanted
        if key not in self._keeps_results:
            members = {n: map_sizes(v, example_size) for n, v in ctx.members.items()}
            request = _Request(self._form(members, ctx.lengths), tuple(ctx.wanted))
            self._keeps_results[key] = may_draw(definition) or _reads_results(
                request, example_types(inputs), example_types(results)
            )
        return self._keeps_results[key]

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
        if ctx.definition is not self._definition:
            raise GraphError(f"{self._name} has been defined anew since its forward")
        saved, count = list(ctx.saved_tensors), len(ctx.wanted)
        inputs, results, grads = saved[:count], saved[count:], _flat(given)
        found = self._by_pytorch(ctx, inputs, grads)
        if found is None:
            refuse_forward_mode(self._definition)
            arguments = inputs, results, grads, ctx.lengths, ctx.wanted
            found = self._operator(*arguments, **ctx.members)
        rest = iter(found)
        flat = [next(rest) if is_wanted else None for is_wanted in ctx.wanted]
        fields = by_field(self._definition, flat, ctx.lengths)
        # PyTorch takes a list with None in it for one argument that is no tensor.
        pairs = zip(fields, ctx.needs_input_grad, strict=False)
        return tuple(None if needed is False else field for field, needed in pairs)

    def _by_pytorch(
        self, ctx: Any, inputs: Tensors, grads: Tensors
    ) -> Sequence[torch.Tensor | None] | None:
        """Has PyTorch differentiate an expansion to its own operators, if there is one."""
        if self._definition.has_derivative:
            return None
        with self._explained():
            expansion = pytorch_expansion(self._form(ctx.members, ctx.lengths), inputs)
            return expansion and expansion.gradients(inputs, ctx.wanted, grads)
