"""Converts tensors, sizes and types between PyTorch and the graph. Memory is shared."""

from __future__ import annotations

import contextlib
import logging
import operator
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial, reduce
from typing import Any, TypeVar

import sympy
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.node import Argument, map_aggregate
from torch.utils._sympy import functions

from ..graph import UNKNOWN, Constant, ElemKind, GraphError, NodeValue, TensorType, Type
from ..graph._internal import NumberPayload, Payload, compute, fold_dim, payload_of
from ..graph.abi import Array
from ..graph.dims import Dim
from ..graph.queries import dtype_of, elem_kind_of
from ._memory import Group

DTYPES = {
    kind: dtype
    for kind in ElemKind
    if isinstance(dtype := getattr(torch, kind.value, None), torch.dtype)
}
KINDS = {dtype: kind for kind, dtype in DTYPES.items()}
_NUMBER_TYPES: dict[type, Type] = {
    **dict.fromkeys([bool, torch.SymBool], TensorType(ElemKind.BOOL, ())),
    **dict.fromkeys([int, torch.SymInt], TensorType(ElemKind.INT64, ())),
    **dict.fromkeys([float, torch.SymFloat], TensorType(ElemKind.FLOAT64, ())),
    complex: TensorType(ElemKind.COMPLEX128, ()),
}
_BY_WIDTH = {1: torch.uint8, 2: torch.int16, 4: torch.int32}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "min": torch.sym_min,
    "max": torch.sym_max,
}
_SIGNS = (
    ("+", (sympy.Add,)),
    ("*", (sympy.Mul,)),
    ("//", (functions.FloorDiv,)),
    ("%", (functions.Mod, functions.PythonMod, sympy.Mod)),
    ("min", (functions.Min, sympy.Min)),
    ("max", (functions.Max, sympy.Max)),
)
_ROUNDED_DOWN = (functions.FloorToInt, functions.TruncToInt, sympy.floor)
_ROUNDED_UP = (functions.CeilToInt, sympy.ceiling)
_QUOTIENTS = (functions.IntTrueDiv, functions.FloatTrueDiv)
_LARGEST_POWER = 8
# A product with a float is exact only if that has few binary places.
_FINEST_FRACTION = 1024

# The name that a dim has for each symbol.
Names = Mapping[sympy.Basic, str]
Size = TypeVar("Size", bound=int | torch.SymInt)


def to_numpy(tensor: torch.Tensor) -> Array:
    """Returns the tensor's numbers with the same strides, and on the CPU the same memory."""
    if tensor.is_quantized:
        tensor = tensor.int_repr()
    if tensor.layout is not torch.strided:
        tensor = tensor.detach().cpu().to_dense()
    try:
        return tensor.numpy(force=True)
    except TypeError:  # numpy has the dtype only through ml_dtypes
        tensor = tensor.detach().cpu().resolve_conj().resolve_neg()
        bits = tensor.view(_BY_WIDTH[tensor.element_size()])
        array: Array = bits.numpy().view(dtype_of(KINDS[tensor.dtype]))
        return array


def can_share(array: Array) -> bool:
    """Whether a tensor can describe the array's memory."""
    steps_fit = all(step >= 0 and step % array.itemsize == 0 for step in array.strides)
    return steps_fit and array.dtype.isnative and array.flags.aligned


def to_tensor(array: Array) -> torch.Tensor:
    """Returns the array as a tensor with its strides, or else with its order of dims."""
    kind = elem_kind_of(array.dtype)
    if kind not in DTYPES:
        raise GraphError(f"PyTorch has no dtype for {kind.value}")
    if not can_share(array):
        array = array.astype(dtype_of(kind), order="K")
    with warnings.catch_warnings():
        # It may be read-only; what is written is copied first.
        warnings.simplefilter("ignore")
        if array.dtype.type.__module__ == "numpy":
            return torch.from_numpy(array)
        # A dtype of ml_dtypes reaches PyTorch as bits.
        return torch.from_numpy(array.view(f"i{array.itemsize}")).view(DTYPES[kind])


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether the tensor has strides, and no scale."""
    return tensor.layout is torch.strided and not tensor.is_quantized


class TensorPayload(Payload):
    """Shares a tensor's memory. `place` is a group to pickle it with, and its index."""

    __slots__ = ("place", "tensor")

    def __init__(self, tensor: torch.Tensor) -> None:
        super().__init__(example_type(tensor))
        self.tensor = tensor
        self.place: tuple[Group, int] | None = None

    @property
    def is_dense(self) -> bool:
        """Whether an array says it all: the tensor has no scale, and is on the CPU."""
        return is_dense(self.tensor) and self.tensor.is_cpu

    def _read(self) -> Array:
        return to_numpy(self.tensor)

    def chunks(self) -> Iterator[bytes]:
        """Yields the data, and a quantised tensor's scaled values. Meta has none."""
        if self.tensor.is_meta:
            return
        yield from super().chunks()
        if self.tensor.is_quantized:
            yield from TensorPayload(self.tensor.dequantize()).chunks()

    def __reduce__(self) -> tuple[object, ...]:
        return GroupPayload, self.place or (Group([self.tensor]), 0)


class GroupPayload(TensorPayload):
    """One tensor of a group that was pickled."""

    __slots__ = ()

    def __init__(self, group: Group, index: int) -> None:
        super().__init__(group.tensors[index])
        self.place = group, index


def number_kind(value: object) -> ElemKind | None:
    """Returns the kind of a Python number, symbolic or not, and else None."""
    kind: ElemKind | None = _NUMBER_TYPES.get(type(value), UNKNOWN).elem_kind
    return kind


def literal_payload(value: object) -> NumberPayload:
    """Holds a number in a tensor's place, or None or text among the outputs."""
    return NumberPayload(value, _NUMBER_TYPES.get(type(value), UNKNOWN))


def constant_content(constant: Constant) -> object:
    """Returns a constant's tensor, or a literal's Python value."""
    payload = payload_of(constant)
    if isinstance(payload, NumberPayload):
        return payload.value
    if isinstance(payload, TensorPayload):
        return payload.tensor
    return to_tensor(constant.payload)


def literal_of(value: NodeValue) -> NumberPayload | None:
    """Returns the payload of a constant that stands for a Python value, and else None."""
    payload = payload_of(value.node) if isinstance(value.node, Constant) else None
    return payload if isinstance(payload, NumberPayload) else None


def holds_tensor(constant: Constant) -> bool:
    """Whether the constant's data is a tensor of PyTorch's, and not an array."""
    return isinstance(payload_of(constant), TensorPayload)


def _ratio(expression: sympy.Basic, names: Names) -> tuple[Dim, Dim]:
    """Writes a real number as the quotient of two dims."""
    if isinstance(expression, functions.ToFloat):
        return as_dim(expression.args[0], names), 1
    if isinstance(expression, sympy.Float):
        top, bottom = float(expression).as_integer_ratio()
        if bottom > _FINEST_FRACTION:
            return None, None
        return top, bottom
    if isinstance(expression, sympy.Mul):
        tops, bottoms = zip(*(_ratio(a, names) for a in expression.args), strict=True)
        multiply = partial(compute, "*")
        return reduce(multiply, tops), reduce(multiply, bottoms)
    if isinstance(expression, _QUOTIENTS):
        (a, b), (c, d) = (_ratio(side, names) for side in expression.args)
        return compute("*", a, d), compute("*", b, c)
    return as_dim(expression, names), 1


def _rounded(expression: sympy.Basic, names: Names) -> Dim:
    top, bottom = _ratio(expression.args[0], names)
    if isinstance(expression, _ROUNDED_UP):
        return compute("-", 0, compute("//", compute("-", 0, top), bottom))
    # Truncation differs below 0, which a probe there would show.
    return compute("//", top, bottom)


def as_dim(expression: sympy.Basic, names: Names) -> Dim:
    """Converts a sympy expression. Gives None for a symbol or operation that dims lack."""
    if isinstance(expression, sympy.Integer):
        return int(expression)
    if isinstance(expression, sympy.Symbol):
        return names.get(expression)
    if isinstance(expression, (*_ROUNDED_DOWN, *_ROUNDED_UP)):
        return _rounded(expression, names)
    operands = [as_dim(argument, names) for argument in expression.args]
    if isinstance(expression, sympy.Pow | functions.PowByNatural):
        base, power = operands
        if isinstance(power, int) and 0 < power <= _LARGEST_POWER:
            return reduce(partial(compute, "*"), [base] * power)
    for sign, classes in _SIGNS:
        if isinstance(expression, classes):
            return reduce(partial(compute, sign), operands)
    return None


def in_own_symbols(expression: sympy.Basic) -> Dim:
    """Converts a sympy expression to a dim in which each symbol keeps its name."""
    return as_dim(expression, {s: s.name for s in expression.free_symbols})


@lru_cache(maxsize=1024)
def loaded_dim(expression: sympy.Basic) -> int | str:
    """Converts a program's size to a dim. What dims cannot express stays as its text."""
    dim = in_own_symbols(expression)
    if dim is None:
        return str(expression)
    return dim


def evaluate_dim(dim: Dim, sizes: Mapping[str, Size]) -> Size | int | None:
    """Computes a dim from the sizes of its names, which may be symbolic.

    Gives None for an unknown dim, and where it divides by 0.
    """

    def leaf(item: int | str) -> Size | int:
        return sizes[item] if isinstance(item, str) else item

    try:
        return fold_dim(dim, leaf, lambda sign, a, b: _ARITHMETIC[sign](a, b))
    except (ValueError, ZeroDivisionError):
        return None


_tensor_type = lru_cache(maxsize=1024)(TensorType)


def example_type(example: object) -> Type:
    """Returns the type of a tensor or a number, and else the unknown type."""
    if not isinstance(example, torch.Tensor):
        return _NUMBER_TYPES.get(type(example), UNKNOWN)
    dims = [s if isinstance(s, int) else loaded_dim(s.node.expr) for s in example.shape]
    return _tensor_type(KINDS.get(example.dtype), tuple(dims))


def example_of(node: torch.fx.Node) -> Argument:
    """Returns the node's example value, or None."""
    return node.meta.get("val")


def map_leaves(arguments: Any, change: Callable[[Any], object]) -> Any:
    """Maps the items of nested arguments, which may be of types that FX does not know."""
    return map_aggregate(arguments, change)  # type: ignore[arg-type]


@contextlib.contextmanager
def silenced(logger_name: str) -> Iterator[None]:
    """Disables a logger, since PyTorch logs a traceback before it raises some errors."""
    logger = logging.getLogger(logger_name)
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


@contextlib.contextmanager
def unguarded(mode: FakeTensorMode | None) -> Iterator[None]:
    """Keeps calls on a program's examples from fixing its dynamic dims, and from logging."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(silenced("torch._subclasses.fake_tensor"))
        if mode is not None and mode.shape_env is not None:
            stack.enter_context(mode.shape_env.suppress_guards())
        yield
