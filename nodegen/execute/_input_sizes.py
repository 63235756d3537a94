"""Chooses sizes for the dims that the inputs' types leave open."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from .._wording import suggestion
from ..graph import (
    Function,
    GraphError,
    Node,
    SaveNode,
    TensorType,
    VerificationError,
    execution_order,
)
from ..graph.dims import Dim, names_in, substituted
from ..graph.helpers import shape_value, with_dims
from ._run import scratch_copy

_Shapes = Mapping[str, tuple[Dim, ...]]  # by the name of the input
Sizes = dict[str, int]  # by the name of the dim
Ranges = Mapping[str, tuple[int, int]]  # the least and the greatest size of some dims

_SMALLEST = 2  # 0 and 1 are special cases to most runtimes
_MOST_ELEMENTS = 1 << 26
_MOST_TERMS = 6
_IMAGE_SIDES = (16, 64, 224)
_AUDIO_LENGTH = 1024

_LARGEST = 1 << 20
_MOST_DOUBLINGS = 16
# The search ends when it has derived the types of about this many nodes.
_EFFORT = 200_000
_LEAST_PROBES = 40
_UNKNOWN = "size"


def with_names(input: str, dims: Iterable[Dim]) -> tuple[int | str, ...]:
    """Returns the dims of an input, where one that had no name is called as in `x[0]`."""
    return tuple(f"{input}[{i}]" if dim is None else dim for i, dim in enumerate(dims))


class OpenDims:
    """The open dims of some inputs. Each is given, follows a formula, or is `free`.

    A choice has a size for each free dim. It may also overrule a dim's own formula,
    since exporters write `past + 1` where they mean `past + new`.
    """

    def __init__(
        self, shapes: _Shapes, given: Mapping[str, int | str], ranges: Ranges
    ) -> None:
        self.shapes, self.given, self._ranges = shapes, given, ranges
        # Each open dim, with the axis at which it first appears.
        self.axes: dict[str, int] = {}
        for dims in shapes.values():
            for axis, dim in enumerate(dims):
                if isinstance(dim, str):
                    # As a Label, it would never be read as a formula.
                    self.axes.setdefault(str(dim), axis)
                    # A program may have `2*n` in its inputs, but no `n`.
                    for name in sorted(names_in(str(dim)) & ranges.keys()):
                        self.axes.setdefault(name, axis)
        self._check_given()
        self._formulas = [name for name in self.axes if self._is_formula(name)]
        taken = {*given, *self._formulas}
        self.free = [name for name in self.axes if name not in taken]

    def _is_formula(self, name: str) -> bool:
        parts = names_in(name)
        if name in self.given or name in parts:
            return False
        return bool(parts) and parts <= self.axes.keys()

    def _check_given(self) -> None:
        for name, size in self.given.items():
            for part in (name, *sorted(names_in(size))):
                if part not in self.axes:
                    hint = suggestion(part, self.axes)
                    raise GraphError(f"no input has a dim called '{part}'{hint}")

    def completed(self, choice: Mapping[str, Dim]) -> dict[str, Dim]:
        """Works out every open dim, from a choice of numbers or of other names."""
        dims = dict(choice)
        dims |= {name: n for name, n in self.given.items() if isinstance(n, int)}
        for name, formula in self.given.items():
            if isinstance(formula, str):
                dims[name] = substituted(formula, dims)
        for name in self._formulas:
            if name not in choice:
                size = substituted(name, dims)
                is_void = size is None or (isinstance(size, int) and size < 1)
                dims[name] = _SMALLEST if is_void else size
        return dims

    def sizes(self, choice: Sizes) -> Sizes:
        """Works out every open dim's size.

        Raises GraphError if a given formula has no value.
        """
        dims, sizes = self.completed(choice), {}
        for name in self.axes:
            size = dims[name]
            if not isinstance(size, int):
                raise GraphError(f"cannot work out {name}={self.given[name]}")
            sizes[name] = max(size, 0)
        return sizes

    def shape(self, input: str, sizes: Sizes) -> list[int]:
        """Returns the dims of an input as numbers."""
        dims = self.shapes[input]
        return [dim if isinstance(dim, int) else sizes[str(dim)] for dim in dims]

    def _element_count(self, choice: Sizes) -> int:
        sizes = self.sizes(choice)
        return sum(math.prod(self.shape(input, sizes)) for input in self.shapes)

    def is_affordable(self, choice: Sizes) -> bool:
        """Whether the inputs stay small, or near the least that they can be."""
        least = self._element_count(dict.fromkeys(self.free, _SMALLEST))
        return self._element_count(choice) <= max(_MOST_ELEMENTS, 16 * least)

    def _unused_sizes(self) -> Iterator[int]:
        taken = {*self.given.values(), *itertools.chain(*self.shapes.values())}
        return (size for size in itertools.count(_SMALLEST) if size not in taken)

    def _in_range(self, choice: Sizes) -> Sizes:
        """Counts a dim that has a range from its least size, so that sizes still differ."""
        result = dict(choice)
        for name in choice.keys() & self._ranges.keys():
            least, greatest = self._ranges[name]
            result[name] = min(choice[name] + max(least - _SMALLEST, 0), greatest)
        return result

    def small_choices(self) -> list[Sizes]:
        """Returns the choices to start from, the most telling first.

        A size of its own for each dim shows up code that mistakes one for another. But a
        model may need two dims to be equal without saying so, so in the second choice the
        dims at one axis share a size, and in the last all do.
        """
        axes = sorted({self.axes[name] for name in self.free})
        by_axis = dict(zip(axes, self._unused_sizes(), strict=False))
        choices = [
            dict(zip(self.free, self._unused_sizes(), strict=False)),
            {name: by_axis[self.axes[name]] for name in self.free},
            dict.fromkeys(self.free, _SMALLEST),
        ]
        return [self._in_range(c) for c in choices if self.is_affordable(c)]

    def guesses(self) -> Iterator[Sizes]:
        """Yields more choices, for a model whose types do not tell what it needs."""
        start = self.small_choices()[0]
        inner = [name for name in self.axes if self.axes[name]][:_MOST_TERMS]
        sizes = self.sizes(start)
        # A mask covers the cached tokens and the new ones, whose number may be fixed.
        fixed = {d for dims in self.shapes.values() for d in dims if isinstance(d, int)}
        sums = [
            (total, a, sizes[b]) for total, a, b in itertools.permutations(inner, 3)
        ]
        for total, a in itertools.permutations(inner, 2):
            sums += [(total, a, size) for size in sorted(fixed | {1})]
        if self._ranges:
            # A program's guards mostly rule out what is odd, or is 1 after a pool.
            for factor in (2, 8):
                yield self._in_range({name: factor * start[name] for name in start})
        for total, a, size in sums:
            yield start | {total: sizes[a] + size}
        for size in _IMAGE_SIDES:
            for first_axis in (2, 1):
                large = [name for name in self.free if self.axes[name] >= first_axis]
                yield start | dict.fromkeys(large, size)
        for name in self.free[-1:]:
            yield start | {name: _AUDIO_LENGTH}
        yield dict.fromkeys(self.free, 1)


def _is_valid(node: Node) -> bool:
    try:
        node.verify()
    except VerificationError:
        return False
    return True


def _value_at(formula: str, size: int) -> int:
    value = substituted(formula, {_UNKNOWN: size})
    return value if isinstance(value, int) else 0


def _solutions(formulas: Iterable[str], targets: Sequence[int]) -> Iterator[int]:
    """Yields sizes at which a formula that never falls gives a target, an even one first."""
    for formula, target in itertools.product(dict.fromkeys(formulas), targets):
        value_at = partial(_value_at, formula)
        least = bisect.bisect_left(range(_LARGEST), target, key=value_at)
        for size in (least + least % 2, least):
            if size and value_at(size) == target:
                yield size


class Fitter:
    """Corrects a choice of sizes by the types in a copy of the function, without running it."""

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
                for dim in value.type.dims or ():
                    if isinstance(dim, str):
                        self._inner_dims[dim] = None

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
                if size >= _SMALLEST:
                    choice = larger
                    break
                larger = larger | {name: 2 * larger[name] for name in names}
        return choice

    def _groups(self) -> list[tuple[str, ...]]:
        """Lists the dims to change at once: the sides of an image, and then each by itself."""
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
            for size in dict.fromkeys(_solutions(map(str, formulas), sorted(targets))):
                if size >= _SMALLEST:
                    yield choice | dict.fromkeys(group, size)
                else:
                    last_resorts.append(choice | dict.fromkeys(group, size))
            if formulas or None in found:
                # Halving and doubling again, as in a U-Net, keeps a power of two.
                power = 1 << self._dims.sizes(choice)[group[0]].bit_length()
                last_resorts.insert(0, choice | dict.fromkeys(group, power))
        yield from last_resorts

    def fitted(self, choice: Sizes) -> Sizes:
        """Returns a choice that fits as many nodes as the search could make it fit."""
        self._probes = max(_LEAST_PROBES, _EFFORT // (len(self._nodes) + 100))
        choice = self._grown(choice)
        reached = self._progress(choice)
        while reached < len(self._nodes):
            start = reached
            for move in self._moves(choice, self._nodes[start]):
                if not self._dims.is_affordable(move):
                    continue
                if (progress := self._progress(move)) > reached:
                    reached, choice = progress, move
                if reached == len(self._nodes) or self._probes <= 0:
                    break
            if reached == start:
                break
        return choice
