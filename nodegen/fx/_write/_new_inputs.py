"""Example values for the inputs that a program did not have, as after a cut."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import DimDynamic, StatelessSymbolicContext
from torch.utils._pytree import tree_leaves

from ...graph import Placeholder
from ...graph._internal import Dim
from .._residue import Origin
from .._symbolic import loaded_dim


def symbolic_sizes(examples: object) -> Iterator[torch.SymInt]:
    """Those among nested example values, and in the shapes of their tensors."""
    for example in tree_leaves(examples):
        sizes = example.shape if isinstance(example, torch.Tensor) else [example]
        yield from (size for size in sizes if isinstance(size, torch.SymInt))


def loaded_sizes(origins: Iterable[Origin]) -> dict[Dim, torch.SymInt]:
    """The program's size for each of its dims, but for those that depend on the data."""
    sizes = symbolic_sizes([(o.call, o.meta.get("val")) for o in origins])
    distinct = {size.node.expr: size for size in sizes if size.node.has_hint()}
    # As plain text, an expression is also found by an input's dim that is named so.
    return {str(loaded_dim(size)): size for size in distinct.values()}


def fake_input(
    mode: FakeTensorMode,
    placeholder: Placeholder,
    example: object,
    sizes: Mapping[Dim, torch.SymInt],
) -> object:
    """Its open dims are dynamic. One in `sizes` stays equal to its namesakes elsewhere."""
    if not isinstance(example, torch.Tensor):
        return example
    dims = placeholder.type.dims or example.shape
    kinds = [DimDynamic.STATIC if isinstance(d, int) else DimDynamic.DUCK for d in dims]
    fake = mode.from_tensor(example, symbolic_context=StatelessSymbolicContext(kinds))
    if not any(dim in sizes for dim in dims):
        return fake
    shape = [sizes.get(dim, own) for dim, own in zip(dims, fake.shape, strict=True)]
    with mode:
        return fake.new_empty(shape)
