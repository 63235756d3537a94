"""Turns a call of an operator into its node, and the node's types into fake results.

A `Form` is what a call says of its node: the members, and the types of the tensors.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import combinations, islice
from typing import Any, NamedTuple, TypeVar

import torch
from torch.autograd import forward_ad
from torch.utils._pytree import tree_map_only

from .._collections import items
from ..fx._internal import (
    DTYPES,
    KINDS,
    evaluate_dim,
    is_written_input,
    member_from,
    own_results,
)
from ..graph import (
    UNKNOWN,
    Function,
    GraphError,
    Module,
    Node,
    NodeDef,
    NodeValue,
    TensorType,
)
from ..graph._internal import type_rules, with_open_sizes
from ..graph.dims import Dim, Symbol
from ..graph.queries import aliased, field_results, result_field_at, types_agree

T = TypeVar("T")
Tensors = Sequence[torch.Tensor | None]
Types = tuple[TensorType | None, ...]
Size = int | torch.SymInt
# For each size's own name: that name, the name of an equal size, or its number.
_Naming = dict[str, str | int]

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
    """Returns an item for each operand, and the length of each variadic input."""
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
    """Groups a flat list of operands by input field, undoing `flattened`."""
    rest, counts = iter(flat), iter(lengths)
    return [
        list(islice(rest, next(counts))) if field.variadic else next(rest)
        for field in definition.inputs
    ]


def returned_values(node: Node) -> list[NodeValue | None]:
    """Returns the value, or None, behind each tensor that the operator gives."""
    groups, values = field_results(node), list[NodeValue | None]()
    for group in (groups[index] for index in own_results(node.definition)):
        values += group if isinstance(group, tuple) else [group]
    return values


def as_returned(node: Node, results: Sequence[object]) -> object:
    """Nests an item for each of the node's results as the operator gives them."""
    groups, found = field_results(node), []
    for index in own_results(node.definition):
        group = [value and results[value.index] for value in items(groups[index])]
        is_list = node.definition.results[index].variadic
        found.append(group if is_list else next(iter(group), None))
    if len(found) > 1:
        return tuple(found)
    return next(iter(found), None)


def tensor_type(dtype: torch.dtype, dims: Iterable[Dim]) -> TensorType:
    """Makes a type. Raises GraphError for a dtype that has no element kind."""
    if dtype not in KINDS:
        raise GraphError(f"nodegen has no element kind for {dtype}")
    return TensorType(KINDS[dtype], tuple(dims))


def refuse_forward_mode(definition: NodeDef) -> None:
    """Raises GraphError in forward mode, where PyTorch would take a zero tangent."""
    if forward_ad._current_level >= 0 and torch._C._is_fwd_grad_enabled():
        raise GraphError(f"{definition.name} has no derivative in forward mode")


def assume_equal(size: int | torch.SymInt, other: object) -> None:
    """Has a traced program hold only for sizes that are equal, as its examples are."""
    torch._check(size == other)  # type: ignore[no-untyped-call]


def example_size(size: int | torch.SymInt) -> int:
    """Returns a size's example. Unlike `int`, it adds no guard."""
    if isinstance(size, int):
        return size
    return _ANY_SIZE if size.node.hint is None else int(size.node.hint)


def example_types(tensors: Tensors) -> tuple[TensorType | None, ...]:
    """Returns the tensors' types, with the example of each symbolic size."""
    return tuple(
        None if t is None else tensor_type(t.dtype, map(example_size, t.shape))
        for t in tensors
    )


def add_inputs(
    function: Function, prefix: str, types: Sequence[TensorType | None]
) -> list[NodeValue | None]:
    """Adds an input for each type that is not None."""
    return [
        function.create_input(f"{prefix}{index}", type).result if type else None
        for index, type in enumerate(types)
    ]


def map_sizes(member: object, change: Callable[[torch.SymInt], object]) -> object:
    """Replaces each symbolic size in a member."""
    if isinstance(member, list | tuple):
        return [map_sizes(item, change) for item in member]
    if isinstance(member, torch.SymInt):
        return change(member)
    if isinstance(member, torch.SymFloat):
        return float(member)
    return member


def _open_results(definition: NodeDef) -> dict[str, Any]:
    """Returns keywords for the results that the constructor would not make by itself."""
    results = (definition.results[index] for index in own_results(definition))
    rules = type_rules(definition.node_class)
    return {
        result.keyword: UNKNOWN
        for result in results
        if rules[definition.results.index(result)] is None and not result.variadic
    }


class Form(NamedTuple):
    """What a call says of its node.

    `lengths` are those of its variadic inputs, and `types` has an item for each operand.
    """

    definition: NodeDef
    members: Members
    lengths: tuple[int, ...]
    types: tuple[TensorType | None, ...]

    def build(self) -> Node:
        """Builds the node, alone in a new function whose inputs are its operands."""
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


def _check_written_results(node: Node) -> None:
    for value in filter(None, node.results):
        if is_written_input(node.definition, result_field_at(node, value.index)):
            sources = aliased(value)
            if not any(types_agree(value.type, source.type) for source in sources):
                raise GraphError(
                    f"{node._label}: an operator cannot give a view of what it overwrites"
                )


def checked_node(form: Form) -> Node:
    """Builds the node. Raises GraphError if the arguments do not suit it."""
    node = form.build()
    node.verify()
    _check_written_results(node)
    return node


def device_of(tensors: Sequence[torch.Tensor | None]) -> torch.device:
    """Returns the device of the first tensor that is not on the CPU."""
    others = (t.device for t in tensors if t is not None and not t.is_cpu)
    return next(others, torch.device("cpu"))


def on_device_of(tensors: Sequence[torch.Tensor | None], results: T) -> T:
    """Moves results from the CPU to where the inputs are."""
    for tensor in tensors:
        if tensor is not None and not tensor.is_cpu:
            moved: T = tree_map_only(
                torch.Tensor, lambda t: t.to(device_of(tensors)), results
            )
            return moved
    return results


def _known_parts(value: NodeValue | None) -> object:
    if value is None or not isinstance(value.type, TensorType):
        return value is None
    dims = value.dims
    return value.elem_kind, dims and [dim is None for dim in dims]


def _least_assumed(numbers: _Naming, suffices: Callable[[_Naming], bool]) -> _Naming:
    """Frees each set of equal sizes from its number, and then each size from its set."""
    naming = dict(numbers)

    def relax(change: _Naming) -> None:
        if suffices(naming | change):
            naming.update(change)

    # Where a size of 1 is broadcast, it is that one which must stay.
    for number in sorted(set(map(int, numbers.values())), reverse=True):
        names = [name for name in numbers if numbers[name] == number]
        relax(dict.fromkeys(names, names[0]))
    for name in numbers:
        if naming[name] != name:
            relax({name: name})
    # Sizes that are equal in pairs, as in adding two square matrices, need not all be.
    for first, second in combinations(numbers, 2):
        if naming[first] == naming[second] != first:
            relax({first: first, second: first})
    return naming


class SymbolicCall:
    """One call with fake tensors. `node` has the types of its results.

    Each symbolic size is given a name, and the type expressions are evaluated with those.
    An expression may need to know more, such as whether two names are one size. The answer
    for the example sizes is then taken, with a guard for as little as it rests on.
    """

    def __init__(
        self, definition: NodeDef, args: Sequence[Any], kwargs: Mapping[str, object]
    ) -> None:
        self._definition, self._kwargs = definition, kwargs
        self.tensors, self._lengths = flattened(definition, args)
        self._names: dict[str, str] = {}
        self._sizes: dict[str, torch.SymInt] = {}
        shapes = [list(tensor.shape) for tensor in self.tensors if tensor is not None]
        map_sizes([*shapes, *kwargs.values()], self._name)
        self._hints = {name: size.node.hint for name, size in self._sizes.items()}
        self.node = self._typed_node()

    def _name(self, size: torch.SymInt) -> str:
        name = self._names.setdefault(str(size.node.expr), f"d{len(self._names)}")
        self._sizes.setdefault(name, size)
        return name

    def _form(self, naming: _Naming) -> Form:
        def dim(size: Size) -> Dim:
            return size if isinstance(size, int) else naming[self._name(size)]

        types = tuple(
            None if t is None else tensor_type(t.dtype, map(dim, t.shape))
            for t in self.tensors
        )
        members = {name: map_sizes(v, example_size) for name, v in self._kwargs.items()}
        return Form(self._definition, Members(members), tuple(self._lengths), types)

    def _node_for(self, naming: _Naming) -> Node:
        def symbol(size: torch.SymInt) -> object:
            dim = naming[self._name(size)]
            return dim if isinstance(dim, int) else Symbol(dim)

        node, members = self._form(naming).build(), {}
        for index, member in enumerate(self._definition.members):
            given = map_sizes(self._kwargs.get(member.python_name), symbol)
            listed = given if isinstance(given, list) else [given]
            if any(isinstance(item, Symbol) for item in listed):
                members[index] = tuple(given) if isinstance(given, list) else given
        if members and self._definition.has_variadic_results:
            raise GraphError("the number of its results may depend on a size")
        return with_open_sizes(node, members) if members else node

    def _typed_node(self) -> Node:
        own: _Naming = {name: name for name in self._sizes}
        if None in self._hints.values():
            return self._node_for(own)
        numbers: _Naming = {name: int(hint) for name, hint in self._hints.items()}
        example = checked_node(self._form(numbers))
        if not own:
            return example
        suffices = partial(self._says_as_much, example)
        naming = own if suffices(own) else _least_assumed(numbers, suffices)
        for name, dim in naming.items():
            if dim != name:
                assume_equal(self._sizes[name], evaluate_dim(dim, self._sizes))
        return self._node_for(naming)

    def _says_as_much(self, example: Node, naming: _Naming) -> bool:
        try:
            results = self._node_for(naming).results
        except GraphError:
            return False
        return len(results) == len(example.results) and all(
            _known_parts(ours) == _known_parts(theirs)
            for ours, theirs in zip(results, example.results, strict=True)
        )

    def described(self, index: int) -> tuple[torch.dtype, list[Size | None]]:
        """Returns a result's dtype and sizes. None is a size that depends on the data."""
        type = self.node.results[index].type
        if type.dims is None or type.elem_kind not in DTYPES:
            raise GraphError(
                f"{self.node._label} cannot be traced: the type of its result "
                f"{self.node.result_name(index)} is {type}, which is not that of a "
                "PyTorch tensor of known rank"
            )
        sizes = [evaluate_dim(dim, self._sizes) for dim in type.dims]
        return DTYPES[type.elem_kind], sizes


def _empty(call: SymbolicCall, index: int) -> torch.Tensor:
    dtype, sizes = call.described(index)
    shape = [
        torch.library.get_ctx().new_dynamic_size() if size is None else size
        for size in sizes
    ]
    return torch.empty(shape, dtype=dtype, device=device_of(call.tensors))


def fake(
    definition: NodeDef, args: Sequence[Any], kwargs: Mapping[str, object]
) -> object:
    """Returns empty tensors of the results' types. This is the operator's fake kernel."""
    refuse_forward_mode(definition)
    call = SymbolicCall(definition, args, kwargs)
    results = [value and _empty(call, value.index) for value in call.node.results]
    return as_returned(call.node, results)
