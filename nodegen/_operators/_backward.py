"""Gives an operator its backward, from its node's derivative or expansion."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, TypeVar

import torch
from torch._C._dynamo import eval_frame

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
from ._forward import forward
from ._schemas import member_arguments

T = TypeVar("T")
# A runner, and each wanted input's position with that of its gradient, if one reaches it.
_Prepared = tuple[Runner, list[tuple[int, int | None]]]

_NESTS = (tuple, list)
_RESULT = "result"
_PLAIN = (torch.Tensor, torch.nn.Parameter)
# No member's name starts with an underscore.
_ARGUMENTS = (
    "Tensor?[] _inputs, Tensor?[] _results, Tensor?[] _grads, "
    "int[] _lengths, bool[] _wanted"
)
# By definition and wanted inputs. The first answer serves for all members and sizes. At
# worst, a result that was not kept is computed again, which only a random node cannot do.
_keeps_results: dict[object, bool] = {}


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
def _prepare(form: Form, types: Types, wanted: Sequence[bool]) -> _Prepared:
    function = _gradient_function(form, types, wanted)
    has_kernel = "torch" in form.definition.kernels
    run = (has_kernel and by_torch_kernels(function)) or runner_for(function)
    places = {int(output.name): place for place, output in enumerate(function.outputs)}
    return run, [(i, places.get(i)) for i, is_wanted in enumerate(wanted) if is_wanted]


@lru_cache(MOST_KEPT * 4)
def _prepare_for(form: Form, shapes: Shapes, wanted: Sequence[bool]) -> _Prepared:
    return _prepare(form, tuple(s and tensor_type(*s) for s in shapes), wanted)


def _leaves(returned: object) -> list[Any]:
    """Flattens an operator's results."""
    if not isinstance(returned, _NESTS):
        return [returned]
    return [part for item in returned for part in _leaves(item)]


def _nested(leaves: Iterator[Any], like: object) -> object:
    """Undoes `_leaves(like)`."""
    if not isinstance(like, _NESTS):
        return next(leaves)
    return type(like)([_nested(leaves, item) for item in like])


@cache
def _keys_below(bits: int) -> tuple[torch.DispatchKeySet, bool]:
    """Returns a call's keys below autograd, and whether only the device's kernel is left."""
    below = torch.DispatchKeySet.from_raw_repr(bits) & torch._C._after_autograd_keyset
    return below, below.highestPriorityTypeId().name in ("CPU", "CUDA")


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
    return gradient.to(input)


def _gradients(
    form: Form, tensors: Sequence[Any], wanted: tuple[bool, ...]
) -> list[torch.Tensor]:
    """Computes a gradient for each wanted input, from the inputs, results and gradients."""
    run, places = _prepare_for(form, shapes_of(tensors), wanted)
    outputs = run([tensor for tensor in tensors if tensor is not None])
    return [
        _checked_gradient(None if place is None else outputs[place], tensors[index])
        for index, place in places
    ]


class _Recorded(torch.autograd.Function):
    """A call in autograd's graph. Each tensor is an argument or a result of its own."""

    @staticmethod
    def forward(
        ctx: Any, call: tuple[Autograd, Form, Callable[[], Any]], *tensors: Any
    ) -> tuple[Any, ...]:
        ctx.owner, ctx.form, compute = call
        results, wanted = _leaves(compute()), ctx.needs_input_grad[1:]
        # Results are kept only if they are needed, so that others may overwrite them.
        key = ctx.form.definition, wanted
        if key not in _keeps_results:
            _keeps_results[key] = _reads_results(ctx.form, tensors, results, wanted)
        kept = results if _keeps_results[key] else [None] * len(results)
        ctx.save_for_backward(*tensors, *kept)
        ctx.set_materialize_grads(False)
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Any, ...]:
        wanted = ctx.needs_input_grad[1:]
        found = iter(ctx.owner.backward(ctx.form, ctx.saved_tensors, grads, wanted))
        return None, *[next(found) if is_wanted else None for is_wanted in wanted]


class Autograd:
    """The autograd kernel of one operator. Its backward is a second one, so it can be traced.

    It replaces that of `custom_op`, which takes longer than a small kernel does, and gives
    no gradient to the tensors in a list that has None in it.
    """

    def __init__(self, definition: Callable[[], NodeDef], operator: Any) -> None:
        self._definition, self._operator = definition, operator
        self._name = operator.name()
        if definition().overwrites:
            return
        space, _, own = self._name.partition("::")
        # Profiles and the errors of anomaly mode show this name.
        self._class: Any = type(f"{space}_{own}", (_Recorded,), {})
        arguments = ", ".join([_ARGUMENTS, *member_arguments(definition())])
        self._backward = torch.library.custom_op(
            f"{space}::_{own}_backward",
            self._compute,
            mutates_args=(),
            schema=f"({arguments}) -> Tensor[]",
        )
        self._backward.register_fake(self._fake)
        self._backward.register_autograd(self._refuse_second_order)

    def __call__(self, keys: Any, /, *args: Any, **kwargs: object) -> object:
        """Makes the call, and records it if an input needs a gradient."""
        definition = self._definition()
        form, tensors = split_call(definition, args, kwargs)
        below, is_last = _keys_below(keys.raw_repr())
        returned = None

        def compute() -> Any:
            nonlocal returned
            with torch._C._AutoDispatchBelowAutograd():
                if is_last and "torch" in definition.kernels:
                    returned = forward(form, tensors)
                else:
                    returned = self._operator.redispatch(below, *args, **kwargs)
            return returned

        if not (torch.is_grad_enabled() and torch._C._any_requires_grad(*tensors)):
            return compute()
        if definition.overwrites:
            raise GraphError(
                f"{self._name} has no gradient, since it overwrites an input; "
                "call it under torch.no_grad()"
            )
        # `Function.apply` adds only what functorch needs, whose keys would lie below.
        own = self._class
        base: Any = super(torch.autograd.Function, own) if is_last else own
        return _nested(iter(base.apply((self, form, compute), *tensors)), returned)

    def backward(
        self, form: Form, saved: Tensors, grads: Tensors, wanted: tuple[bool, ...]
    ) -> Sequence[torch.Tensor | None]:
        """Returns a gradient for each wanted input. `saved` has the inputs and results."""
        definition, inputs = form.definition, saved[: len(wanted)]
        if definition is not self._definition():
            raise GraphError(f"{self._name} has been defined anew since its forward")
        if not definition.has_derivative:
            # PyTorch differentiates an expansion to its own operators itself.
            expansion = self._explained(pytorch_expansion, form, inputs)
            if expansion is not None:
                return self._explained(expansion.gradients, inputs, wanted, grads)
        refuse_forward_mode(definition)
        tensors = [*saved, *grads]
        # The dispatcher would take longer than a small kernel does.
        if "torch" in definition.kernels and _is_eager(tensors):
            return self._explained(_gradients, form, tensors, wanted)
        arguments = inputs, saved[len(wanted) :], grads, form.lengths, wanted
        found: Tensors = self._backward(*map(list, arguments), **form.members)
        return found

    def _explained(self, step: Callable[..., T], *arguments: object) -> T:
        try:
            # The forward ran without autocast, wherever `backward` is called.
            with torch._C._DisableAutocast():
                return step(*arguments)
        except GraphError as error:
            raise GraphError(f"{self._name} has no gradient: {error}") from None

    def _compute(self, /, *arguments: Any, **members: object) -> list[torch.Tensor]:
        inputs, results, grads, lengths, wanted = arguments
        form = Form(self._definition(), members, tuple(lengths))
        tensors = [*inputs, *results, *grads]
        return self._explained(_gradients, form, tensors, tuple(wanted))

    @staticmethod
    def _fake(inputs: Tensors, /, *rest: Any, **members: object) -> list[torch.Tensor]:
        pairs = zip(inputs, rest[-1], strict=True)
        return [t.new_empty(t.shape) for t, wanted in pairs if t is not None and wanted]

    def _refuse_second_order(self, ctx: object, *grads: object) -> None:
        raise GraphError(f"{self._name} has no second derivative")


# After a graph break, `torch.compile` would trace these. Its `disable` slows each call.
_SKIP = eval_frame._FrameAction.SKIP
for _code in (Autograd.__call__.__code__, _Recorded.backward.__code__):
    eval_frame.set_code_exec_strategy(
        _code, eval_frame._FrameExecStrategy(_SKIP, _SKIP)
    )
