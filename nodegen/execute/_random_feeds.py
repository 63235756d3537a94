"""Makes up the inputs of a run."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import ml_dtypes
import numpy
from numpy.random import Generator

from .._kernels import is_float, sized
from ..graph import (
    ElemKind,
    Function,
    GraphError,
    OptionalType,
    SequenceType,
    TensorType,
    Type,
)
from ..graph._internal import payload_of, residue
from ..graph.abi import Array
from ..graph.queries import dtype_of
from ._backends import is_from_torch
from ._closeness import is_blank, is_finite
from ._input_sizes import Fitter, OpenDims, Ranges, Sizes, with_names
from ._run import Program, scratch_copy

_SEQUENCE_LENGTH = 2
# With fewer floats than this, one draw may well miss the numbers that show a mistake.
_FEW_FLOATS = 64
_DRAWS_OF_FEW = 4
# The least and the greatest magnitude of a setting.
_MODERATE = 0.5, 2.0

_ONES, _ZEROS = range(1, 2), range(1)
# What an integer input may hold, widest first. A vector may be a shape or a count.
_INDICES = (range(256), range(16), range(4), range(1, 4), range(2))
_COUNTS = (range(1, 8), range(4), range(2))


class _Style(NamedTuple):
    """Turns the same random numbers into another set of inputs."""

    scale: float = 1
    is_positive: bool = False
    pads_masks: bool = True
    # The integers to keep to, within those that the model was found to take.
    highest_integer: int = 255
    has_negative_integers: bool = False


_STYLES = (
    _Style(),
    _Style(scale=-1, pads_masks=False, highest_integer=1),
    _Style(scale=10, pads_masks=False),
    _Style(scale=0.25, is_positive=True),
    _Style(scale=-10, has_negative_integers=True),
)


def _tensor_type(name: str, type: Type) -> TensorType:
    """Returns the type of the tensors that an input holds."""
    inner = type
    while isinstance(inner, SequenceType | OptionalType):
        inner = inner.element
    if not isinstance(inner, TensorType) or None in (inner.dims, inner.elem_kind):
        raise GraphError(
            f"cannot make up the input '{name}' of type {type}; give the inputs yourself, as with --inputs"
        )
    return inner


def _is_whole(kind: ElemKind) -> bool:
    return not is_float(dtype_of(kind)) and dtype_of(kind).kind != "c"


def _mask(shape: list[int], style: _Style, generator: Generator) -> Array:
    """Draws rows of ones, which may end in some zeros but are never all zeros."""
    length = shape[-1]
    if not style.pads_masks or length < 2:
        return numpy.ones(shape)
    ends = generator.integers((length + 1) // 2, length, [*shape[:-1], 1])
    return numpy.arange(length) < ends


def _floats(
    kind: ElemKind, shape: list[int], style: _Style, generator: Generator
) -> Array:
    data = generator.standard_normal(shape)
    if dtype_of(kind).kind == "c":
        return style.scale * (data + 1j * generator.standard_normal(shape))
    if style.is_positive or kind is ElemKind.FLOAT8_E8M0FNU:  # it has no sign
        return abs(style.scale * data)
    return style.scale * data


def _integers(
    kind: ElemKind, shape: list[int], span: range, style: _Style, generator: Generator
) -> Array:
    least, greatest = 0, 1
    if kind not in (ElemKind.BOOL, ElemKind.STRING):
        limits = ml_dtypes.iinfo(dtype_of(kind))  # type: ignore[no-untyped-call]
        least, greatest = limits.min, limits.max
    high = min(span[-1], greatest, style.highest_integer)
    low = 0 if style.highest_integer < span[-1] else span[0]
    if style.has_negative_integers and span[-1] > 1:
        low = max(-high, least)
    data = generator.integers(low, high + 1, shape)
    # Mirrored, so that each bool is true in one set and false in another.
    return data if style.scale > 0 else low + high - data


def _dim_ranges(function: Function) -> Ranges:
    """Returns the ranges of a PyTorch program's dims.

    PyTorch is imported for no other model.
    """
    if residue(function.module) is None or not is_from_torch(function):
        return {}
    from ._torch import dim_ranges

    return dim_ranges(function.module)


class RandomFeeds:
    """Inputs for some functions, on which `trial` runs. The first decides an input's type.

    `given` has sizes or formulas for some open dims. Raises GraphError if the search
    finds no inputs that fit.
    """

    def __init__(
        self,
        functions: Sequence[Function],
        trial: Function,
        given: Mapping[str, int | str],
        seed: int,
    ) -> None:
        self._seed = seed
        self._inputs = [p for f in functions for p in f.inputs if payload_of(p) is None]
        self._types: dict[str, Type] = {}
        for placeholder in self._inputs:
            self._types.setdefault(placeholder.name, placeholder.type)
        tensors = {name: _tensor_type(name, type) for name, type in self._types.items()}
        self._kinds = {name: type.elem_kind for name, type in tensors.items()}
        shapes = {name: with_names(name, type.dims) for name, type in tensors.items()}
        fixed = {**self._fixed_elsewhere(shapes), **given}
        self._dims = OpenDims(shapes, fixed, _dim_ranges(trial))
        self.sizes = self._dims.sizes(self._dims.small_choices()[0])
        whole = [name for name, kind in self._kinds.items() if _is_whole(kind)]
        self._spans = {name: range(2) for name in whole if not self._is_mask(name)}
        self._settings = self._find_settings(trial)
        if not self._dims.axes and not self._spans:
            return
        try:
            self._program = Program(
                scratch_copy(trial), shares_cores=True, is_trial=True
            )
        except GraphError:
            return  # whoever runs it will say why, and saving it needs no run
        read = [input.name for input in trial.inputs if input.result.num_uses]
        integers = [name for name in self._spans if name in read]
        self._find_sizes(trial, integers)
        self._widen(integers)
        del self._program

    def _is_mask(self, name: str) -> bool:
        """Whether an input's name marks it as a mask, which holds only 0 and 1."""
        is_text = self._kinds[name] is ElemKind.STRING
        return "mask" in name.lower() and bool(self._dims.shapes[name]) and not is_text

    def _find_settings(self, trial: Function) -> list[str]:
        """Finds the few floats, beside other inputs, that may decide how large the outputs are.

        A speech model with an extreme speed would take all the memory there is.
        """
        names = []
        for name, shape in self._dims.shapes.items():
            is_few = len(shape) < 2 and all(n in range(_FEW_FLOATS) for n in shape)
            if is_few and is_float(dtype_of(self._kinds[name])):
                names.append(name)
        if not 0 < len(names) < len(self._types):
            return []
        types = (sized(save.input.type, self.sizes) for save in trial.saves)
        is_open = any(type.dims is None or None in type.dims for type in types)
        return names if is_open else []

    def _fixed_elsewhere(self, shapes: Mapping[str, Sequence[int | str]]) -> Sizes:
        """Finds the open dims for which another of the functions has a number."""
        sizes = {}
        for placeholder in self._inputs:
            theirs = placeholder.type.dims or ()
            for dim, size in zip(shapes[placeholder.name], theirs, strict=False):
                if isinstance(dim, str) and isinstance(size, int):
                    sizes[dim] = size
        return sizes

    def _choices(self, trial: Function) -> Iterator[Sizes]:
        small = self._dims.small_choices()
        # A program's ranges already say what it needs.
        if self._dims.free and not is_from_torch(trial):
            yield from map(Fitter(trial, self._dims).fitted, small)
        yield from small
        yield from filter(self._dims.is_affordable, self._dims.guesses())

    def _try(self) -> list[object]:
        return self._program.run(self._program.check(self.make()))

    def _find_sizes(self, trial: Function, integers: Sequence[str]) -> None:
        tried: list[Sizes] = []
        reasons = []
        for choice in self._choices(trial):
            self.sizes = self._dims.sizes(choice)
            if self.sizes in tried:
                continue
            tried.append(self.sizes)
            for span in (_ONES, _ZEROS) if integers else (_ONES,):
                self._spans |= dict.fromkeys(integers, span)
                try:
                    self._try()
                except GraphError as error:
                    reasons.append(error)
                else:
                    return
        self.sizes = tried[0]
        advice = "give the inputs yourself, as with --inputs"
        if self.sizes:
            advice = (
                f"that was with {self.sizes_text()}; set sizes that fit, "
                f"as with --dim NAME=SIZE or --dim NAME=A+B, or {advice}"
            )
        raise GraphError(f"no random inputs fit the model: {reasons[0]}\n{advice}")

    def _soundness(self) -> tuple[bool, bool] | None:
        """Whether the outputs are finite, and whether they hold anything. None if it fails."""
        try:
            outputs = self._try()
        except GraphError:
            return None
        return is_finite(outputs), not is_blank(outputs)

    def _widen(self, integers: Sequence[str]) -> None:
        """Gives each input the widest span of numbers that does the outputs no harm."""
        best = self._soundness() if integers else None
        for name in integers:
            narrowest = self._spans[name]
            spans = _INDICES if len(self._dims.shapes[name]) > 1 else _COUNTS
            is_binary = self._kinds[name] in (ElemKind.BOOL, ElemKind.STRING)
            for span in [range(2)] if is_binary else spans:
                self._spans[name] = span
                if self._soundness() in (best, (True, True)):
                    break
            else:
                self._spans[name] = narrowest

    def sizes_text(self) -> str:
        """Spells the sizes as `--dim` takes them."""
        return ", ".join(f"{name}={size}" for name, size in self.sizes.items())

    def _tensor(self, name: str, style: _Style, generator: Generator) -> Array:
        kind, shape = self._kinds[name], self._dims.shape(name, self.sizes)
        if self._is_mask(name):
            data = _mask(shape, style, generator)
        elif name in self._spans:
            data = _integers(kind, shape, self._spans[name], style, generator)
        else:
            data = _floats(kind, shape, style, generator)
        if name in self._settings:
            data = numpy.copysign(numpy.clip(abs(data), *_MODERATE), data)
        dtype = str if kind is ElemKind.STRING else dtype_of(kind)
        return numpy.asarray(data).astype(dtype)

    def _value(
        self, name: str, type: Type, style: _Style, generator: Generator
    ) -> object:
        if isinstance(type, OptionalType):
            return self._value(name, type.element, style, generator)
        if isinstance(type, SequenceType):
            items = range(_SEQUENCE_LENGTH)
            return [self._value(name, type.element, style, generator) for _ in items]
        return self._tensor(name, style, generator)

    def make(self, style: _Style = _STYLES[0], draw: int = 0) -> dict[str, object]:
        """Returns feeds by name. The same arguments always give the same numbers."""
        feeds = {}
        for index, (name, type) in enumerate(self._types.items()):
            generator = numpy.random.default_rng([self._seed, draw, index])
            feeds[name] = self._value(name, type, style, generator)
        return feeds

    def __iter__(self) -> Iterator[dict[str, object]]:
        """Yields ordinary feeds, and then others that may show what those hide."""
        floats = [name for name, kind in self._kinds.items() if not _is_whole(kind)]
        count = sum(math.prod(self._dims.shape(name, self.sizes)) for name in floats)
        for draw in range(_DRAWS_OF_FEW if 0 < count < _FEW_FLOATS else 1):
            for style in _STYLES if self._types else _STYLES[:1]:
                yield self.make(style, draw)
