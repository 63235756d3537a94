"""A provider that asks PyTorch about one node at a time. Importing it imports torch."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import ClassVar, NamedTuple, TypeAlias

import numpy
import torch
from torch.utils._pytree import tree_leaves

from ..graph import (
    UNKNOWN,
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    OpaqueNode,
    Provider,
    TensorType,
    Type,
)
from ..graph._internal import depth_first, residue
from ..graph.abi import Array
from ..graph.dims import Dim, NotKnown, Size, broadcast_dim, exceeds, substituted
from ..graph.queries import views_of
from ._calls import arguments_of, returned_by, target_of
from ._infer_fake import Call, Operands, is_number, isolated, variable_name
from ._infer_sizes import Fit, InferredType, explore
from ._overlap import IS_RESHAPED, is_overlap
from ._residue import MainResidue, Target
from ._schema import PYTHON_DOMAIN, is_operator, reads_strides, wire_name
from ._tensors import DTYPES, is_dense, map_leaves, to_numpy, to_tensor

__all__ = ["FakeTensorProvider", "Holder"]

_ARITHMETIC = (
    (operator, "abs add and_ eq floordiv ge gt le lshift lt mod mul ne neg not_ or_"),
    (operator, "pos pow rshift sub truediv xor"),
    (math, "ceil floor trunc"),
    (torch, "sym_float sym_int sym_ite sym_max sym_min sym_not sym_sqrt sym_sum"),
)
# Reading a type calls no Python function but these.
_ON_NUMBERS = {
    wire_name(function)[1]: function
    for home, names in _ARITHMETIC
    for function in (getattr(home, name) for name in names.split())
}


class Holder(NamedTuple):
    """The types of an operator with bodies. Each function takes the call's `args`."""

    parameters: Callable[[Sequence[object]], Sequence[Type]]
    results: Callable[[Sequence[object]], Sequence[Type]]


_Answer: TypeAlias = tuple[Sequence[InferredType], Operands | None]


def _target(node: Node) -> Target | None:
    if isinstance(node, OpaqueNode) and node.domain == PYTHON_DOMAIN:
        return _ON_NUMBERS.get(node.op)
    target = target_of(node)
    if not is_operator(target):
        return None
    gives_all = len(returned_by(node, target)) == len(node.definition.results)
    return target if gives_all else None


def _values(operands: Operands) -> dict[str, Dim]:
    return {variable_name(index): dim for index, dim in enumerate(operands.dims)}


def _dim(fit: Fit, operands: Operands) -> Dim:
    if not fit:
        return None
    values = _values(operands)
    return reduce(broadcast_dim, [substituted(dim, values) for dim in fit])


def _type(inferred: InferredType, operands: Operands) -> Type:
    if inferred.kind is None:
        return UNKNOWN
    if inferred.sizes is None:
        return TensorType(inferred.kind, None)
    if inferred.is_number:
        return TensorType(inferred.kind, ())
    return TensorType(inferred.kind, [_dim(fit, operands) for fit in inferred.sizes])


def _content(inferred: InferredType, operands: Operands) -> list[Dim] | None:
    if not inferred.is_number or inferred.sizes is None:
        return None
    [fit] = inferred.sizes
    dim = _dim(fit, operands)
    if (
        isinstance(dim, str)
        and not dim.isidentifier()
        and operands.are_sizes
        and exceeds(fit[0], 0)
    ):
        return [Size(dim)]
    return [dim]


def _refusal_is_sure(node: Node, target: Target) -> bool:
    """Whether a refusal cannot be due to a layout, of which types say nothing."""
    if isinstance(node, OpaqueNode) or not is_operator(target):
        return False
    return not reads_strides(target)


def _in_own_names(message: str, operands: Operands) -> str:
    values = _values(operands)
    return re.sub(r"\bv\d+\b", lambda name: str(values.get(name[0]) or "?"), message)


def _autocasts(module: Module | None) -> list[torch.dtype]:
    """Lists the dtypes that the module's program casts to, in some of its bodies."""
    if module is None:
        return []
    dtypes = []
    for function in module.functions:
        if isinstance(main := residue(function), MainResidue):
            dtypes += [DTYPES[kind] for kind in main.autocasts]
    return dtypes


def _infer_call(node: Node, module: Module | None) -> _Answer:
    target = _target(node)
    if target is None or not node._results:
        return (), None
    try:
        operands = Operands(arguments_of(node, target))
    except (NotKnown, GraphError):
        return (), None
    if operands.has_tensors and not is_operator(target):
        return (), None
    count, space = len(node._results), operands.space()
    outcomes = [
        explore(Call(target, operands.arguments, count, dtype), space)
        for dtype in (None, *_autocasts(module))
    ]
    if all(outcome.refusal for outcome in outcomes) and _refusal_is_sure(node, target):
        raise GraphError(_in_own_names(str(outcomes[0].refusal), operands))
    # The node may be within such a body or not.
    if len({outcome.types for outcome in outcomes}) > 1:
        return (), None
    return outcomes[0].types, operands


def _viewers(node: Node) -> list[Node]:
    return [view.node for value in node.results if value for view in views_of(value)]


def _is_layout_read(node: Node) -> bool:
    """Whether an operator reads a result by strides, which a constant would not have."""
    holders = depth_first([node], _viewers)
    targets = (target_of(user) for holder in holders for user in holder.users)
    return any(is_operator(target) and reads_strides(target) for target in targets)


def _array(result: object) -> Array | None:
    if isinstance(result, bool | int | float):
        return numpy.array(result)
    if isinstance(result, torch.Tensor) and result.is_cpu and is_dense(result):
        return to_numpy(result)
    return None


def _evaluate(
    node: Node, data: Mapping[NodeValue | None, Array | None]
) -> list[Array | None] | None:
    """Computes a node. Gives None if PyTorch refuses, or if more than numbers matter."""
    target = None if isinstance(node, OpaqueNode) else target_of(node)
    if not is_operator(target) or reads_strides(target) or _is_layout_read(node):
        return None
    # A program may rely on such a size being the same symbol as another.
    if any(
        value and not all(type(d) is int for d in value.dims or ())
        for value in node.results
    ):
        return None

    def filled(item: object) -> object:
        if not isinstance(item, NodeValue):
            return item
        array = data[item]
        assert array is not None
        if array.ndim == 0 and is_number(item):
            return array.item()
        return to_tensor(array)

    args, kwargs = map_leaves(arguments_of(node, target), filled)
    try:
        with isolated():
            return list(map(_array, tree_leaves(target(*args, **kwargs))))
    except (RuntimeError, IndexError, TypeError, ValueError):
        return None


class FakeTensorProvider(Provider):
    """Types and folds PyTorch's operators, and Python's arithmetic on sizes."""

    has_closed_bodies = True
    holders: ClassVar[Mapping[tuple[str, str], Holder]] = {}
    """The types of the operators that have bodies, by domain and operator."""

    def _holder(self, node: Node) -> tuple[Holder, Sequence[object]] | None:
        if not isinstance(node, OpaqueNode):
            return None
        holder = self.holders.get((node.domain, node.op))
        if holder is None or (target := target_of(node)) is None:
            return None
        args, _ = arguments_of(node, target)
        return holder, args

    def infer(self, node: Node, module: Module | None) -> Sequence[Type | None]:
        """Returns a type for each result. Raises GraphError for a surely invalid node."""
        if is_overlap(node) and IS_RESHAPED in node.attributes:
            return [TensorType(v.elem_kind, None) for v in node.inputs if v]
        if is_overlap(node):
            return [value.type if value else None for value in node.inputs]
        if found := self._holder(node):
            holder, args = found
            return holder.results(args)
        types, operands = _infer_call(node, module)
        if operands is None:
            return ()
        return [_type(inferred, operands) for inferred in types]

    def evaluate(
        self, node: Node, arrays: Sequence[Array | None], module: Module | None
    ) -> Sequence[Array | None] | None:
        """Computes the results, unless an autocast may change their kinds."""
        if _autocasts(module):
            return None
        return _evaluate(node, dict(zip(node.inputs, arrays, strict=True)))

    def is_number(self, value: NodeValue) -> bool:
        """Whether it is a Python number, and no tensor."""
        return value.dims == () and is_number(value)

    def parameters(self, node: Node, body: Function) -> Sequence[Type]:
        """Returns the types of the inputs of one of the node's bodies."""
        if found := self._holder(node):
            holder, args = found
            return holder.parameters(args)
        return ()

    def contents(
        self, node: Node, module: Module | None
    ) -> Sequence[Sequence[Dim] | None]:
        """Returns the value of each result that is a number computed from numbers."""
        # What a call makes of a tensor may depend on its strides or its data.
        if any(value and value.type.dims != () for value in node.inputs):
            return ()
        types, operands = _infer_call(node, module)
        if operands is None or operands.has_tensors:
            return ()
        return [_content(inferred, operands) for inferred in types]
