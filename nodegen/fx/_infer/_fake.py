"""Runs a call on fake tensors, at given sizes, and leaves no trace of it."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, cast

import sympy
import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._dynamo.source import ConstantSource
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv
from torch.fx.node import Argument, map_aggregate
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves

from ...graph import ElemKind
from ...graph._internal import Dim
from .._logging import silenced
from .._residue import Target
from .._symbolic import as_dim
from .._tensors import KINDS, number_kind

# A value for each variable of a call.
Point: TypeAlias = tuple[int, ...]
_Size: TypeAlias = int | torch.SymInt

_LOGGERS = (
    "torch.__trace",
    "torch._subclasses.fake_tensor",
    "torch.fx.experimental.recording",
    "torch.fx.experimental.symbolic_shapes",
)
# Such a multiple of an integer stands for a float that is not known.
_FLOAT_STEP = 0.75
_MOST_STEPS = 20_000  # some seconds


@dataclass(frozen=True)
class Variable:
    """Stands for a size or a Python number that is not fixed. `cls` is its class."""

    index: int
    cls: type = int


@dataclass(frozen=True)
class FakeOperand:
    """Stands for a dense tensor."""

    dtype: torch.dtype
    dims: tuple[int | Variable, ...]


@dataclass(frozen=True)
class Call:
    """`arguments` is `(args, kwargs)`, with stand-ins. Equal calls give equal answers.

    `count` is the number of results that its node has.
    """

    target: Target
    arguments: object = field(compare=False)
    count: int
    autocast: torch.dtype | None = None
    default_dtype: torch.dtype = field(default_factory=torch.get_default_dtype)
    # Unlike the arguments, their text tells 1 from 1.0 and True.
    text: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", repr(self.arguments))


class Result(NamedTuple):
    """`sizes` are a tensor's dims, or a number's one value. None is neither."""

    kind: ElemKind | None
    sizes: tuple[Dim, ...] | None
    is_number: bool = False


class Trace(NamedTuple):
    """Results in terms of the variables, which are true where the `guards` are.

    `names` has the name of the variable behind each symbol.
    """

    results: list[Result]
    guards: list[sympy.Basic]
    names: Mapping[sympy.Basic, str]


def variable_name(index: int) -> str:
    """What a variable is called in the dims of a result."""
    return f"v{index}"


@contextlib.contextmanager
def isolated() -> Iterator[None]:
    """Keeps the caller's modes from the calls within, and their noise from the caller."""
    with contextlib.ExitStack() as stack:
        for name in _LOGGERS:
            stack.enter_context(silenced(name))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(_disable_current_modes())
        stack.enter_context(torch.no_grad())
        # Without it, many operators fix a symbolic size at its example.
        stack.enter_context(enable_python_dispatcher())
        yield


def _filled(item: object, values: Sequence[_Size]) -> object:
    if isinstance(item, FakeOperand):
        dims = [cast(_Size, _filled(dim, values)) for dim in item.dims]
        return torch.empty(dims, dtype=item.dtype, device="cpu")
    if not isinstance(item, Variable):
        return item
    if item.cls is int:
        return values[item.index]
    return item.cls(values[item.index] * _FLOAT_STEP)


class TooCostly(BaseException):
    """Some operators loop over a dim. No handler in PyTorch may take this for a refusal."""


class _Mode(FakeTensorMode):  # type: ignore[no-untyped-call]
    """Takes one of `steps` for each operator that it runs."""

    def __init__(self, sizes: ShapeEnv, steps: Iterator[int]) -> None:
        # A fallback would run the real kernel, and the cache is shared by all modes.
        super().__init__(shape_env=sizes, allow_fallback_kernels=False)
        self.cache_enabled = False
        self._steps = steps

    def dispatch(self, *args: Any, **kwargs: Any) -> object:
        if next(self._steps, None) is None:
            raise TooCostly
        return super().dispatch(*args, **kwargs)


def _dim(size: object, names: Mapping[sympy.Basic, str]) -> Dim:
    if isinstance(size, torch.SymInt):
        return as_dim(size.node.expr, names)
    if isinstance(size, int):
        return int(size)
    return None


def _result(output: object, names: Mapping[sympy.Basic, str]) -> Result:
    if isinstance(output, torch.Tensor):
        dims = tuple(_dim(size, names) for size in output.shape)
        return Result(KINDS.get(output.dtype), dims)
    if kind := number_kind(output):
        return Result(kind, (_dim(output, names),), is_number=True)
    return Result(None, None)


def _symbol(sizes: ShapeEnv, name: str, example: int) -> torch.SymInt:
    symbol = sizes.create_symbol(example, ConstantSource(name), DimDynamic.DYNAMIC)
    return cast(torch.SymInt, sizes.create_symintnode(symbol, hint=example))


class Runner:
    """Runs one call many times. Each method raises what the operator does, or TooCostly."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._steps = iter(range(_MOST_STEPS))

    def _outputs(self, sizes: ShapeEnv, values: Sequence[_Size]) -> list[object]:
        call = self._call
        casts = torch.autocast("cpu", call.autocast, enabled=call.autocast is not None)
        with _Mode(sizes, self._steps), casts:
            filled = map_aggregate(
                cast(Argument, call.arguments),
                lambda item: cast(Argument, _filled(item, values)),
            )
            args, kwargs = cast(tuple[Sequence[object], Mapping[str, object]], filled)
            return tree_leaves(call.target(*args, **kwargs))[: call.count]

    def observe(self, point: Point) -> list[Result]:
        """The results at one point."""
        return [_result(output, {}) for output in self._outputs(ShapeEnv(), point)]

    def trace(self, point: Point, fixed: frozenset[int]) -> Trace:
        """As `observe`, with a symbol for each variable that is not `fixed`.

        PyTorch takes a symbol to be at least 2, so a smaller value stays a number too.
        """
        sizes = ShapeEnv(duck_shape=False)
        values: list[_Size] = list(point)
        names = {}
        for index, example in enumerate(point):
            if example >= 2 and index not in fixed:
                symbol = values[index] = _symbol(sizes, variable_name(index), example)
                names[symbol.node.expr] = variable_name(index)
        results = [_result(output, names) for output in self._outputs(sizes, values)]
        return Trace(results, [guard.expr for guard in sizes.guards], names)

    def run_without_examples(self, count: int) -> None:
        """Runs it with `count` variables on which PyTorch cannot branch."""
        sizes = ShapeEnv()
        self._outputs(sizes, [sizes.create_unbacked_symint() for _ in range(count)])
