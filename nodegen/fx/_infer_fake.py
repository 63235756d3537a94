"""Runs one call on fake tensors, with a variable for each size that is open.

`Operands` describes a node's arguments by stand-ins, and `Runner` makes the call at given
values of the variables. `_infer_sizes` chooses those values and draws the conclusions.
"""

from __future__ import annotations

import contextlib
import math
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
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves

from ..graph import Constant, ElemKind, NodeValue, Placeholder
from ..graph._internal import payload_of
from ..graph.dims import NAMELESS, Dim, NotKnown, Size, exceeds, names_in
from ..graph.helpers import shape_value
from ._calls import Arguments, target_of
from ._overlap import overlap
from ._residue import CallResidue, Target, is_python_number, residue_of
from ._schema import PYTHON_DOMAIN, is_operator, wire_name
from ._tensors import (
    DTYPES,
    KINDS,
    TensorPayload,
    as_dim,
    evaluate_dim,
    is_dense,
    literal_of,
    map_leaves,
    number_kind,
    silenced,
)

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
_CLASSES: dict[ElemKind, type] = {
    ElemKind.BOOL: bool,
    ElemKind.INT64: int,
    ElemKind.FLOAT64: float,
}
_PLAIN = (int, float, complex, str, torch.dtype, torch.layout, torch.memory_format)
# Examples are multiples of this, which many reshapes need.
_STEP = 24
_MOST_NUMBERS = 8
_LARGEST_NUMBER = 2**16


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
    """One call of an operator. Equal calls give equal answers.

    `arguments` is `(args, kwargs)`, with stand-ins. `count` is the number of results that
    its node has.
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
    """One result of a run. `sizes` are a tensor's dims, a number's value, or else None."""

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


@dataclass(frozen=True)
class Space:
    """The values that the variables of a call can have.

    `starts` are points at which the call may be valid, the most general first. `related`
    are others at which the dims keep the relations that their expressions give them.
    """

    starts: tuple[Point, ...]
    related: tuple[Point, ...] = ()
    signed: frozenset[int] = frozenset()  # the variables that may be negative
    floats: frozenset[int] = frozenset()  # and those that get no symbol
    # The integers among the call's arguments, where its behaviour may turn.
    numbers: tuple[int, ...] = ()


def variable_name(index: int) -> str:
    """Names a variable, for the dims of a result."""
    return f"v{index}"


def is_number(value: NodeValue) -> bool:
    """Whether a value of rank 0 is a Python number, which promotes unlike a tensor."""
    node = value.node
    if isinstance(node, Constant):
        return literal_of(value) is not None
    if isinstance(node, Placeholder):
        return is_python_number(node)
    target = target_of(node)
    if is_operator(target):
        returns = target._schema.returns
        return "Tensor" not in str(returns[min(value.index, len(returns) - 1)].type)
    if target is not None and wire_name(target)[0] == PYTHON_DOMAIN:
        return target is not overlap
    residue = residue_of(node, CallResidue)
    if residue is None or residue.origin is None:
        return False
    example = residue.origin.meta.get("val")
    if isinstance(example, list | tuple):
        example = example[value.index]
    return number_kind(example) is not None


class Operands:
    """A call's arguments as stand-ins. Raises NotKnown if a type says too little.

    `dims` has the dim that each variable stands for.
    """

    def __init__(self, arguments: Arguments) -> None:
        self.dims: list[Dim] = []
        self.has_tensors = False
        self._sizes: set[int] = set()
        self._floats: set[int] = set()
        self._members: dict[int, None] = {}
        self._fixed_sizes: dict[int, None] = {}
        self.arguments = map_leaves(arguments, self._item)

    def _variable(self, dim: Dim, is_size: bool, cls: type = int) -> Variable:
        if dim == NAMELESS:
            dim = None
        if dim is None or dim not in self.dims:
            self.dims.append(dim)
            index = len(self.dims) - 1
        else:
            index = self.dims.index(dim)
        if is_size:
            self._sizes.add(index)
        if cls is not int:
            self._floats.add(index)
        return Variable(index, cls)

    def _dim(self, dim: Dim) -> int | Variable:
        if isinstance(dim, int):
            self._fixed_sizes[dim] = None
            return dim
        return self._variable(dim, is_size=True)

    def _tensor(self, value: NodeValue) -> FakeOperand:
        type = value.type
        if type.elem_kind not in DTYPES or type.dims is None:
            raise NotKnown
        if isinstance(value.node, Constant):
            payload = payload_of(value.node)
            if isinstance(payload, TensorPayload) and not is_dense(payload.tensor):
                raise NotKnown
        self.has_tensors = True
        return FakeOperand(DTYPES[type.elem_kind], tuple(map(self._dim, type.dims)))

    def _number(self, value: NodeValue) -> object:
        cls = _CLASSES.get(value.type.elem_kind)
        if cls is None:
            raise NotKnown
        [dim] = shape_value(value) or [None]
        if isinstance(dim, int):
            return self._item(cls(dim))
        if cls is not int:
            return self._variable(None, is_size=False, cls=cls)
        is_label = isinstance(dim, str) and not names_in(dim)
        return self._variable(dim, isinstance(dim, Size) or is_label or exceeds(dim, 0))

    def _item(self, item: object) -> object:
        if isinstance(item, NodeValue):
            if (literal := literal_of(item)) is not None:
                return self._item(literal.value)
            if item.type.dims == () and is_number(item):
                return self._number(item)
            return self._tensor(item)
        if isinstance(item, torch.device):
            # Types do not say where a tensor is, so all are in one place.
            return torch.device("cpu")
        if item is not None and not isinstance(item, _PLAIN):
            raise NotKnown
        if type(item) is int:
            self._members[abs(item)] = None
        return item

    @property
    def are_sizes(self) -> bool:
        """Whether no variable can be negative."""
        return len(self._sizes) == len(self.dims)

    def _point(self, changed: dict[str | int, int], rest: int | None = None) -> Point:
        """Gives the `changed` names their values, and each other `rest` or its own."""
        sizes = {
            name: changed.get(name, _STEP * (index + 1) if rest is None else rest)
            for index, name in enumerate(self._names())
        }
        named = {name: size for name, size in sizes.items() if isinstance(name, str)}
        point = []
        for index, dim in enumerate(self.dims):
            value = evaluate_dim(dim, named) if names_in(dim) else sizes[index]
            if value is None or (value < 0 and index in self._sizes):
                value = 0
            point.append(value)
        return tuple(point)

    def _names(self) -> list[str | int]:
        """Lists the names in the dims. A variable that has none goes by its index."""
        names: list[str | int] = []
        for index, dim in enumerate(self.dims):
            names += sorted(names_in(dim)) or [index]
        return list(dict.fromkeys(names))

    def _starts(self, fixed_sizes: list[int], members: list[int]) -> Iterator[Point]:
        """Yields points at which the call may be valid, the most general first."""
        general = self._point({})
        yield general
        yield self._point({}, _STEP)
        yield (_STEP,) * len(self.dims)
        # An open size may have to be one that the call names.
        for number in [*fixed_sizes, *members][:_MOST_NUMBERS]:
            yield from (self._point({name: number}) for name in self._names())
            yield self._point({}, number)
        # Or to exceed an index, or to hold the elements of a new shape.
        for size in (_STEP**2, max(members, default=1) + 1, math.prod(members)):
            yield self._point({}, min(size, _LARGEST_NUMBER))

    def space(self) -> Space:
        """Returns the points at which to try the call."""
        if not self.dims:
            return Space(((),))
        members = [n for n in self._members if 1 < n <= _LARGEST_NUMBER]
        fixed_sizes = [n for n in self._fixed_sizes if 1 < n <= _LARGEST_NUMBER]
        starts = self._starts(fixed_sizes, members)
        related = [self._point({}, value) for value in (1, 2)]
        if not all(str(dim).isidentifier() for dim in self.dims):
            names = self._names()
            related += [self._point({n: v}) for n in names for v in (0, 1, 2, 3, 67)]
        return Space(
            tuple(dict.fromkeys(starts)),
            tuple(dict.fromkeys(related)),
            frozenset(range(len(self.dims))) - self._sizes,
            frozenset(self._floats),
            tuple(members[:_MOST_NUMBERS]),
        )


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
    """Ends a run that loops over a dim. No handler in PyTorch may take it for a refusal."""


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
            args, kwargs = map_leaves(call.arguments, lambda x: _filled(x, values))
            return tree_leaves(call.target(*args, **kwargs))[: call.count]

    def observe(self, point: Point) -> list[Result]:
        """Returns the results at one point."""
        return [_result(output, {}) for output in self._outputs(ShapeEnv(), point)]

    def trace(self, point: Point, fixed: frozenset[int]) -> Trace:
        """Runs the call with a symbol for each variable that is not `fixed`.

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
