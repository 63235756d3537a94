"""An operator's fake kernel: the types of its results, in PyTorch's symbolic sizes.

Each symbolic size is given a name, and the type expressions are evaluated with those.
An expression may need to know more, such as whether two names are one size. The answer
for the example sizes is then taken, with a guard for as little as it rests on.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import torch

from ..fx._internal import DTYPES, evaluate_dim
from ..graph import GraphError, Node, NodeDef, TensorType
from ..graph._internal import Dim, Symbol, with_open_sizes
from ._forms import (
    Form,
    Members,
    as_returned,
    assume_equal,
    example_size,
    flattened,
    map_sizes,
    refuse_forward_mode,
    tensor_type,
)
from ._forward import checked_node
from ._graphs import device_of

Size = int | torch.SymInt
# For each size's own name: that name, the name of an equal size, or its number.
_Naming = dict[str, str | int]


class SymbolicCall:
    """One call with fake tensors. `node` has the types of its results."""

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
        """The dtype and sizes of a result. None is a size that depends on the data."""
        type = self.node.results[index].type
        if type.dims is None or type.elem_kind not in DTYPES:
            raise GraphError(
                f"{self.node._label} cannot be traced: the type of its result "
                f"{self.node.result_name(index)} is {type}, which is not that of a "
                "PyTorch tensor of known rank"
            )
        sizes = [evaluate_dim(dim, self._sizes) for dim in type.dims]
        return DTYPES[type.elem_kind], sizes


def _known_parts(value: Any) -> object:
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
    """Empty tensors of the results' types."""
    refuse_forward_mode(definition)
    call = SymbolicCall(definition, args, kwargs)
    results = [value and _empty(call, value.index) for value in call.node.results]
    return as_returned(call.node, results)
