"""Gives an operator its backward, in a form that PyTorch can trace."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from ..fx._internal import may_draw
from ..graph import GraphError, NodeDef
from ._aten_expansions import pytorch_expansion
from ._forms import (
    Form,
    Members,
    Tensors,
    by_field,
    example_size,
    example_types,
    flattened,
    map_sizes,
    refuse_forward_mode,
)
from ._gradient import Question, gradients, needs_results
from ._schemas import member_arguments

# No member's name starts with an underscore.
_ARGUMENTS = (
    "Tensor?[] _inputs",
    "Tensor?[] _results",
    "Tensor?[] _grads",
    "int[] _lengths",
    "bool[] _wanted",
)


def _flat(given: Any) -> list[torch.Tensor | None]:
    if isinstance(given, list | tuple):
        return [leaf for item in given for leaf in _flat(item)]
    return [given]


def refuse_gradients(library: Any, operator: Any) -> None:
    """Autograd does not see what an operator writes, and would go wrong silently."""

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
    """The backward of one operator. It defines a second operator for that."""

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
        question = Question(self._form(members, lengths), tuple(wanted))
        with self._explained():
            return gradients(question, inputs, results, grads)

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
        """The first answer serves for all members and sizes. At worst, a result that
        was not kept is computed again, which only a random node cannot do."""
        definition = self._definition
        key = definition, *ctx.wanted
        if key not in self._keeps_results:
            members = {n: map_sizes(v, example_size) for n, v in ctx.members.items()}
            question = Question(self._form(members, ctx.lengths), tuple(ctx.wanted))
            self._keeps_results[key] = may_draw(definition) or needs_results(
                question, example_types(inputs), example_types(results)
            )
        return self._keeps_results[key]

    def _refuse_gaps(self, inputs: Sequence[Any]) -> None:
        """PyTorch would silently give these tensors no gradient."""
        for items in (argument for argument in inputs if isinstance(argument, list)):
            present = [tensor for tensor in items if tensor is not None]
            if len(present) < len(items) and any(t.requires_grad for t in present):
                raise GraphError(
                    f"{self._name} has no gradient for a list that has None in it"
                )

    def backward(self, ctx: Any, *given: object) -> tuple[object, ...]:
        """A gradient, a list of them or None for each input."""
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
        """PyTorch itself differentiates an expansion to its own operators."""
        if self._definition.has_derivative:
            return None
        with self._explained():
            expansion = pytorch_expansion(self._form(ctx.members, ctx.lengths), inputs)
            return expansion and expansion.gradients(inputs, ctx.wanted, grads)
