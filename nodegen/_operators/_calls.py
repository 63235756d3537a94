"""Turns a call of an operator into its node, and the node's types into fake results."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import combinations, islice
from typing import Any, TypeVar

import torch
from torch.autograd import forward_ad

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
Shapes = tuple[tuple[torch.dtype, torch.Size] | None, ...]
Size = int | torch.SymInt
# For each size's own name: that name, the name of an equal size, or its number.
_Naming = dict[str, str | int]

# Stands in for a size that depends on the data, where a number is needed.
_ANY_SIZE = 2
CPU = torch.device("cpu")


def returned_values(node: Node) -> list[NodeValue | None]:
    """Returns the value, or None, behind each tensor that the operator gives."""
    groups = field_results(node)
    return [v for index in own_results(node.definition) for v in items(groups[index])]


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


def shapes_of(tensors: Tensors) -> Shapes:
    """Returns a key for the tensors' types, which is much quicker to make than those."""
    return tuple([None if t is None else (t.dtype, t.shape) for t in tensors])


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


def types_of(tensors: Tensors, dim: Callable[[Size], Dim] = example_size) -> Types:
    """Returns the tensors' types. By default, a symbolic size gives its example."""
    return tuple(
        None if t is None else tensor_type(t.dtype, map(dim, t.shape)) for t in tensors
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


class Form(tuple[object, ...]):
    """What a call says of its node, but for its tensors. As a tuple, it is a quick key.

    `lengths` are those of the variadic inputs.
    """

    definition: NodeDef
    members: Mapping[str, object]
    lengths: tuple[int, ...]

    def __new__(
        cls,
        definition: NodeDef,
        members: Mapping[str, object],
        lengths: tuple[int, ...],
    ) -> Form:
        # Unlike the members, their text tells 1 from 1.0, and 0.0 from -0.0.
        form = tuple.__new__(cls, (definition, repr(members), lengths))
        form.definition, form.members, form.lengths = definition, members, lengths
        return form

    def with_sizes(self, change: Callable[[torch.SymInt], object]) -> Form:
        """Replaces each symbolic size in the members."""
        members = {name: map_sizes(v, change) for name, v in self.members.items()}
        return Form(self.definition, members, self.lengths)

    def by_field(self, operands: Iterable[T]) -> list[T | list[T]]:
        """Groups an item for each operand by input field."""
        if not self.lengths:
            return list(operands)
        rest, counts = iter(operands), iter(self.lengths)
        return [
            list(islice(rest, next(counts))) if input.variadic else next(rest)
            for input in self.definition.inputs
        ]

    def build(self, types: Types) -> Node:
        """Builds the node, alone in a new function whose inputs have these types."""
        definition = self.definition
        function = Module().create_function("main")
        names = [input.python_name for input in definition.inputs]
        values = self.by_field(add_inputs(function, "input", types))
        keywords: dict[str, Any] = dict(zip(names, values, strict=True))
        for member in definition.members:
            if (name := member.python_name) in self.members:
                keywords[name] = member_from(member, self.members[name])
        # The constructor would not make a result that has no type expression.
        rules = type_rules(definition.node_class)
        for index in own_results(definition):
            result = definition.results[index]
            if rules[index] is None and not result.variadic:
                keywords[result.keyword] = UNKNOWN
        return function.add(definition.node_class(**keywords))


def split_call(
    definition: NodeDef, args: Sequence[Any], kwargs: Mapping[str, object]
) -> tuple[Form, list[Any]]:
    """Returns a call's form, and a tensor or None for each operand."""
    # PyTorch leaves out the last arguments if they have their defaults.
    padded: list[Any] = [*args, *[None] * (len(definition.inputs) - len(args))]
    if not definition.has_variadic_inputs:
        return Form(definition, kwargs, ()), padded
    tensors: list[Any] = []
    lengths = []
    for input, argument in zip(definition.inputs, padded, strict=True):
        if input.variadic:
            tensors += argument
            lengths.append(len(argument))
        else:
            tensors.append(argument)
    return Form(definition, kwargs, tuple(lengths)), tensors


def checked_node(form: Form, types: Types) -> Node:
    """Builds the node. Raises GraphError if the arguments do not suit it."""
    node = form.build(types)
    node.verify()
    for value in filter(None, node.results):
        if is_written_input(node.definition, result_field_at(node, value.index)):
            sources = aliased(value)
            if not any(types_agree(value.type, source.type) for source in sources):
                raise GraphError(
                    f"{node._label}: an operator cannot give a view of what it overwrites"
                )
    return node


def device_of(tensors: Tensors) -> torch.device:
    """Returns the device of the first tensor that is not on the CPU."""
    for tensor in tensors:
        if tensor is not None and not tensor.is_cpu:
            return tensor.device
    return CPU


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

    def __init__(self, form: Form, tensors: list[Any]) -> None:
        self.form, self.tensors = form, tensors
        self._names: dict[str, str] = {}
        self._sizes: dict[str, torch.SymInt] = {}
        shapes = [list(tensor.shape) for tensor in tensors if tensor is not None]
        map_sizes([*shapes, *form.members.values()], self._name)
        self._example_form = form.with_sizes(example_size)
        self.node = self._typed_node()

    def _name(self, size: torch.SymInt) -> str:
        name = self._names.setdefault(str(size.node.expr), f"d{len(self._names)}")
        self._sizes.setdefault(name, size)
        return name

    def _node_for(self, naming: _Naming) -> Node:
        def dim(size: Size) -> Dim:
            return size if isinstance(size, int) else naming[self._name(size)]

        def symbol(size: torch.SymInt) -> object:
            named = naming[self._name(size)]
            return named if isinstance(named, int) else Symbol(named)

        node, members = self._example_form.build(types_of(self.tensors, dim)), {}
        for index, member in enumerate(node.definition.members):
            given = map_sizes(self.form.members.get(member.python_name), symbol)
            listed = given if isinstance(given, list) else [given]
            if any(isinstance(item, Symbol) for item in listed):
                members[index] = tuple(given) if isinstance(given, list) else given
        if members and node.definition.has_variadic_results:
            raise GraphError("the number of its results may depend on a size")
        return with_open_sizes(node, members) if members else node

    def _typed_node(self) -> Node:
        own: _Naming = {name: name for name in self._sizes}
        if any(size.node.hint is None for size in self._sizes.values()):
            return self._node_for(own)
        numbers: _Naming = {name: example_size(s) for name, s in self._sizes.items()}
        example = checked_node(self._example_form, types_of(self.tensors))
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
    call = SymbolicCall(*split_call(definition, args, kwargs))
    results = [value and _empty(call, value.index) for value in call.node.results]
    return as_returned(call.node, results)
