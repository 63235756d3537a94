"""What a call says of its node: the members, and the types of the tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import torch
from torch.autograd import forward_ad

from ..fx._internal import KINDS, member_from, own_results
from ..graph import Function, GraphError, Module, Node, NodeDef, NodeValue, TensorType
from ..graph._internal import UNKNOWN, Dim, field_results, items, type_rules

T = TypeVar("T")
Tensors = Sequence[torch.Tensor | None]

# Stands in for a size that depends on the data, where a number is needed.
_ANY_SIZE = 2


class Members:
    """Keyword arguments, as a key. Their text tells 1 from 1.0, and 0.0 from -0.0."""

    __slots__ = ("_text", "values")

    def __init__(self, values: Mapping[str, object]) -> None:
        self.values, self._text = values, repr(values)

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Members) and self._text == other._text


def flattened(definition: NodeDef, args: Sequence[Any]) -> tuple[list[Any], list[int]]:
    """An item for each operand, and the length of each variadic input."""
    if len(args) == len(definition.inputs) and not definition.has_variadic_inputs:
        return list(args), []
    flat: list[Any] = []
    lengths = []
    # PyTorch leaves out the last arguments if they have their defaults.
    padded: list[Any] = [*args, *[None] * (len(definition.inputs) - len(args))]
    for field, argument in zip(definition.inputs, padded, strict=True):
        if field.variadic:
            flat += argument
            lengths.append(len(argument))
        else:
            flat.append(argument)
    return flat, lengths


def by_field(
    definition: NodeDef, flat: Iterable[T], lengths: Iterable[int]
) -> list[T | list[T]]:
    """The inverse of `flattened`."""
    rest, counts = iter(flat), iter(lengths)
    return [
        list(islice(rest, next(counts))) if field.variadic else next(rest)
        for field in definition.inputs
    ]


def as_returned(node: Node, results: Sequence[object]) -> object:
    """What the operator gives, from an item for each of the node's results."""
    groups, found = field_results(node), []
    for index in own_results(node.definition):
        group = [value and results[value.index] for value in items(groups[index])]
        is_list = node.definition.results[index].variadic
        found.append(group if is_list else next(iter(group), None))
    if len(found) > 1:
        return tuple(found)
    return next(iter(found), None)


def tensor_type(dtype: torch.dtype, dims: Iterable[Dim]) -> TensorType:
    """Raises GraphError for a dtype that has no element kind."""
    if dtype not in KINDS:
        raise GraphError(f"nodegen has no element kind for {dtype}")
    return TensorType(KINDS[dtype], tuple(dims))


def refuse_forward_mode(definition: NodeDef) -> None:
    """PyTorch would take the tangent to be zero."""
    if forward_ad._current_level >= 0 and torch._C._is_fwd_grad_enabled():
        raise GraphError(f"{definition.name} has no derivative in forward mode")


def assume_equal(size: int | torch.SymInt, other: object) -> None:
    """Has a traced program hold only for sizes that are equal, as its examples are."""
    torch._check(size == other)  # type: ignore[no-untyped-call]


def example_size(size: int | torch.SymInt) -> int:
    """Unlike `int`, it adds no guard."""
    if isinstance(size, int):
        return size
    return _ANY_SIZE if size.node.hint is None else int(size.node.hint)


def example_types(tensors: Tensors) -> tuple[TensorType | None, ...]:
    """With the example of each symbolic size."""
    return tuple(
        None if t is None else tensor_type(t.dtype, map(example_size, t.shape))
        for t in tensors
    )


def add_inputs(
    function: Function, prefix: str, types: Sequence[TensorType | None]
) -> list[NodeValue | None]:
    """An input for each type that is not None."""
    return [
        function.create_input(f"{prefix}{index}", type).result if type else None
        for index, type in enumerate(types)
    ]


class Form(NamedTuple):
    """`types` has an item for each operand."""

    definition: NodeDef
    members: Members
    lengths: tuple[int, ...]
    types: tuple[TensorType | None, ...]

    def build(self) -> Node:
        """The node, alone in a new function whose inputs are its operands."""
        definition = self.definition
        function = Module().create_function("main")
        values = add_inputs(function, "input", self.types)
        names = [field.python_name for field in definition.inputs]
        inputs = zip(names, by_field(definition, values, self.lengths), strict=True)
        keywords: dict[str, Any] = dict(inputs)
        keywords |= self._members() | _open_results(definition)
        return function.add(definition.node_class(**keywords))

    def _members(self) -> dict[str, Any]:
        given = self.members.values
        return {
            member.python_name: member_from(member, given[member.python_name])
            for member in self.definition.members
            if member.python_name in given
        }


def map_sizes(member: object, change: Callable[[torch.SymInt], object]) -> object:
    """The member, with something else for each symbolic size."""
    if isinstance(member, list | tuple):
        return [map_sizes(item, change) for item in member]
    if isinstance(member, torch.SymInt):
        return change(member)
    if isinstance(member, torch.SymFloat):
        return float(member)
    return member


def _open_results(definition: NodeDef) -> dict[str, Any]:
    """The keywords for the results that the constructor would not make by itself."""
    results = (definition.results[index] for index in own_results(definition))
    rules = type_rules(definition.node_class)
    return {
        result.keyword: UNKNOWN
        for result in results
        if rules[definition.results.index(result)] is None and not result.variadic
    }
