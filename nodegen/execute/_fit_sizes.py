"""Corrects a choice of sizes by what a graph's types say, without running it."""

from __future__ import annotations

import bisect
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from ..graph import (
    Function,
    Node,
    SaveNode,
    TensorType,
    VerificationError,
    execution_order,
)
from ..graph._internal import Dim, names_in, substituted
from ..graph.helpers import shape_value, with_dims
from ._open_dims import SMALLEST, OpenDims, Sizes
from ._run import scratch_copy

_LARGEST = 1 << 20
_MOST_DOUBLINGS = 16
# The search ends when it has derived the types of about this many nodes.
_EFFORT = 200_000
_LEAST_PROBES = 40
_UNKNOWN = "size"


def _is_valid(node: Node) -> bool:
    try:
        node.verify()
    except VerificationError:
        return False
    return True


def _value_at(formula: str, size: int) -> int:
    value = substituted(formula, {_UNKNOWN: size})
    return value if isinstance(value, int) else 0


def _solutions(formula: str, target: int) -> Iterator[int]:
    """Yields sizes at which a formula that never falls gives `target`, an even one first."""
    least = bisect.bisect_left(range(_LARGEST), target, key=partial(_value_at, formula))
    for size in (least + least % 2, least):
        if size and _value_at(formula, size) == target:
            yield size


class Fitter:
    """Tries sizes on the inputs of a copy of the function."""

    def __init__(self, function: Function, dims: OpenDims) -> None:
        self._dims = dims
        self._function = scratch_copy(function)
        self._symbols = {name: f"d{index}" for index, name in enumerate(dims.free)}
        self._probes = 0
        self._retype(self._symbols)
        # A node that is invalid whatever the sizes says nothing about them.
        self._nodes = [
            node
            for node in execution_order(self._function)
            if not isinstance(node, SaveNode) and _is_valid(node)
        ]
        self._inner_dims: dict[str, None] = {}
        for node in self._nodes:
            for value in filter(None, node.results):
                open = (dim for dim in value.type.dims or () if isinstance(dim, str))
                self._inner_dims |= dict.fromkeys(open)

    def _retype(self, choice: Mapping[str, Dim]) -> None:
        self._probes -= 1
        values = self._dims.completed(choice)
        for input in self._function.inputs:
            shape = self._dims.shapes.get(input.name)
            if shape is None or not isinstance(input.type, TensorType):
                continue
            dims = [values[dim] if isinstance(dim, str) else dim for dim in shape]
            dims = [max(dim, 0) if isinstance(dim, int) else dim for dim in dims]
            if (type := with_dims(input.type, dims)) != input.type:
                input.result.set_type_unsafe(type)

    def _progress(self, choice: Sizes) -> int:
        """Counts the nodes before the first one that these sizes do not fit."""
        self._retype(choice)
        for index, node in enumerate(self._nodes):
            if not _is_valid(node):
                return index
        return len(self._nodes)

    def _grown(self, choice: Sizes) -> Sizes:
        """Doubles sizes until strides and windows leave more than one element."""
        for dim in self._inner_dims:
            used = names_in(dim)
            names = [name for name, symbol in self._symbols.items() if symbol in used]
            larger = choice
            for _ in range(_MOST_DOUBLINGS):
                values = {symbol: larger[n] for n, symbol in self._symbols.items()}
                size = substituted(dim, values)
                if not isinstance(size, int) or not self._dims.is_affordable(larger):
                    break
                if size >= SMALLEST:
                    choice = larger
                    break
                larger = larger | {name: 2 * larger[name] for name in names}
        return choice

    def _groups(self) -> list[tuple[str, ...]]:
        """The dims to change at once: the sides of an image, and then each by itself."""
        names = [name for name in self._dims.axes if name not in self._dims.given]
        groups: list[tuple[str, ...]] = []
        for shape in self._dims.shapes.values():
            if len(shape) >= 4 and all(dim in names for dim in shape[-2:]):
                groups.append(tuple(map(str, shape[-2:])))
        return list(dict.fromkeys([*groups, *((name,) for name in names)]))

    def _moves(self, choice: Sizes, node: Node) -> Iterator[Sizes]:
        """Yields choices at which a dim of the node's operands meets a number in them."""
        last_resorts = []
        for group in self._groups():
            if self._probes <= 0:
                return
            self._retype({**choice, **dict.fromkeys(group, _UNKNOWN)})
            found: list[Dim] = []
            for value in filter(None, node.inputs):
                found += [*(value.type.dims or ()), *(shape_value(value) or ())]
            formulas = [dim for dim in found if _UNKNOWN in names_in(dim)]
            targets = {dim for dim in found if isinstance(dim, int) and dim > 0}
            for size in _sizes_for(list(map(str, formulas)), sorted(targets)):
                if size >= SMALLEST:
                    yield choice | dict.fromkeys(group, size)
                else:
                    last_resorts.append(choice | dict.fromkeys(group, size))
            if formulas or None in found:
                # Halving and doubling again, as in a U-Net, keeps a power of two.
                power = 1 << self._dims.sizes(choice)[group[0]].bit_length()
                last_resorts.insert(0, choice | dict.fromkeys(group, power))
        yield from last_resorts

    def fitted(self, choice: Sizes) -> Sizes:
        """A choice that fits as many nodes as the search could make it fit."""
        self._probes = max(_LEAST_PROBES, _EFFORT // (len(self._nodes) + 100))
        choice = self._grown(choice)
        reached = self._progress(choice)
        while reached < len(self._nodes):
            start = reached
            for move in filter(
                self._dims.is_affordable, self._moves(choice, self._nodes[start])
            ):
                if (progress := self._progress(move)) > reached:
                    reached, choice = progress, move
                if reached == len(self._nodes) or self._probes <= 0:
                    break
            if reached == start:
                break
        return choice


def _sizes_for(formulas: Sequence[str], targets: Sequence[int]) -> list[int]:
    sizes: dict[int, None] = {}
    for formula in dict.fromkeys(formulas):
        for target in targets:
            sizes |= dict.fromkeys(_solutions(formula, target))
    return list(sizes)
