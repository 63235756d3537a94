"""An expansion to PyTorch's own operators, which it can differentiate and export itself."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import torch

from .._rewrite import is_random
from ..execute._internal import TORCH_DOMAIN
from ..graph import GraphError, NodeDef
from ..graph._internal import find_dialects
from ._forms import Form, Members, Tensors, assume_equal, example_types, map_sizes
from ._forward import forward_function
from ._gradient import REDRAWN, returned_values
from ._graphs import Preparations, Types, as_graph_module


class Expansion(NamedTuple):
    """`given` says which of the operator's results there are. `types` are all that the
    graph was told of its inputs."""

    module: torch.fx.GraphModule
    given: list[bool]
    types: Types
    is_random: bool

    def results(self, inputs: Tensors) -> list[torch.Tensor | None]:
        """One for each tensor, or None, that the operator gives."""
        for tensor, type in zip(inputs, self.types, strict=True):
            if tensor is not None and type is not None:
                _guard_sizes(tensor, type.dims or ())
        outputs = iter(self.module(*(t for t in inputs if t is not None)))
        return [next(outputs) if is_given else None for is_given in self.given]

    def gradients(
        self, inputs: Tensors, wanted: Sequence[bool], grads: Tensors
    ) -> Sequence[torch.Tensor | None]:
        """One for each wanted input. The expansion runs again for that."""
        if self.is_random:
            raise GraphError(REDRAWN)
        keeps_graph = torch.is_grad_enabled()
        with torch.enable_grad():
            # Views tell apart the places of a tensor that is passed twice.
            views = [None if t is None else t.view_as(t) for t in inputs]
            pairs = zip(self.results(views), grads, strict=True)
        flows = [(y, g) for y, g in pairs if y is not None and g is not None]
        flows = [(y, g) for y, g in flows if y.requires_grad]
        sources = [t for t, w in zip(views, wanted, strict=True) if t is not None and w]
        if not flows:
            return [None] * len(sources)
        ys, gs = zip(*flows, strict=True)
        return torch.autograd.grad(
            ys, sources, gs, create_graph=keeps_graph, allow_unused=True
        )


def _guard_sizes(tensor: torch.Tensor, dims: Sequence[object]) -> None:
    for size, dim in zip(tensor.shape, dims, strict=False):
        if dim is not None:
            assume_equal(size, dim)


def _prepare(form: Form, types: Types) -> Expansion | None:
    function = forward_function(form, types)
    node, module = next(iter(function)), as_graph_module(function)
    if module is None:
        return None
    given = [value is not None for value in returned_values(node)]
    return Expansion(module, given, types, is_random(node))


_EXPANSIONS = Preparations(_prepare)


def pytorch_expansion(form: Form, inputs: Tensors) -> Expansion | None:
    """None if the node has no such expansion. `form` lacks its types."""
    if not form.definition.expands or not _uses_pytorch(form.definition):
        return None
    members = {name: map_sizes(v, int) for name, v in form.members.values.items()}
    fixed = form._replace(members=Members(members))
    return _EXPANSIONS.get(fixed, example_types(inputs))


@cache
def _uses_pytorch(definition: NodeDef) -> bool:
    assert definition.dialect is not None
    dialects = find_dialects([definition.dialect.package], installed=False)
    return any(dialect.domain == TORCH_DOMAIN for dialect in dialects)
