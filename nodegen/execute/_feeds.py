"""Checks the inputs of a run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from operator import itemgetter
from typing import NamedTuple

import numpy
from numpy import ndarray

from .._kernels import DType, as_array, sized, sizes_in, tensor_mismatch
from .._wording import suggestion
from ..graph import (
    ElemKind,
    Function,
    GraphError,
    Node,
    NodeValue,
    OptionalType,
    SequenceType,
    TensorType,
    Type,
    VerificationError,
)
from ..graph._internal import as_in_a_run, facts_in_a_run, payload_of, storage_by_name
from ..graph.abi import Array
from ..graph.dims import Dim
from ..graph.queries import dtype_of, elem_kind_of, shape_problems


def feed_array(feed: object, kind: ElemKind | None) -> Array:
    """Converts a feed, which may be a PyTorch tensor, to an array."""
    if hasattr(feed, "detach"):
        from ..fx._internal import to_numpy

        return to_numpy(feed)  # type: ignore[arg-type]
    return as_array(feed, kind)


def unreadable_feed(name: str, type: Type, reason: Exception) -> GraphError:
    """Returns the error for a feed that cannot be converted to its input's type."""
    return GraphError(f"the feed '{name}' cannot be read as {type}: {reason}")


def _checked_tensor(name: str, type: TensorType, feed: object) -> Array:
    try:
        array = feed_array(feed, type.elem_kind)
        found = TensorType(elem_kind_of(array.dtype), array.shape)
    except (TypeError, ValueError) as error:
        raise unreadable_feed(name, type, error) from None
    if tensor_mismatch(array, type):
        raise GraphError(f"the feed '{name}' is {found}, but the input is {type}")
    return array


def _checked_sequence(name: str, type: SequenceType, feed: object) -> list[object]:
    if not isinstance(feed, Iterable) or isinstance(feed, str | bytes | Mapping):
        raise GraphError(f"the feed '{name}' is no list, but the input is {type}")
    element = type.element
    if isinstance(element, TensorType):
        # The runtime lets the items of a sequence have any shapes.
        element = TensorType(element.elem_kind, None)
    return [_checked(f"{name}:{i}", element, item) for i, item in enumerate(feed)]


def _checked(name: str, type: Type, feed: object) -> object:
    if isinstance(type, TensorType):
        return _checked_tensor(name, type, feed)
    if isinstance(type, SequenceType):
        return _checked_sequence(name, type, feed)
    if isinstance(type, OptionalType) and feed is not None:
        return _checked(name, type.element, feed)
    if isinstance(feed, numpy.ndarray):
        return _checked_tensor(name, TensorType(None, None), feed)
    return feed


class _QuickCheck(NamedTuple):
    """What a feed that needs no conversion has: this dtype and rank, and `sizes` by `pick`."""

    name: str
    dtype: DType | None
    rank: int | None
    pick: Callable[[tuple[Dim, ...]], object]
    sizes: object


def _quick_check(name: str, type: Type) -> _QuickCheck:
    dtype = None
    if isinstance(type, TensorType) and type.elem_kind not in (None, ElemKind.STRING):
        dtype = dtype_of(type.elem_kind)
    dims = type.dims or ()
    axes = [axis for axis, dim in enumerate(dims) if isinstance(dim, int)]
    pick = itemgetter(*axes) if axes else itemgetter(slice(0))
    return _QuickCheck(name, dtype, type.rank, pick, pick(dims))


class ShapeChecker:
    """Holds feeds to the `shape` of nodes' inputs, which an expansion would not do."""

    def __init__(self, function: Function) -> None:
        self._types = {input.name: input.type for input in function.inputs}
        # Copies, since the nodes will be lowered. An operand may be a feed itself.
        self.nodes: list[tuple[Node, dict[NodeValue, str]]] = []
        names = {input.result: input.name for input in function.inputs}
        for node in function:
            if all(field.shape is None for field in node.definition.inputs):
                continue
            operands = {v: facts_in_a_run(None, v.type) for v in node.inputs if v}
            twin = as_in_a_run(node, operands, {})
            pairs = zip(twin.inputs, node.inputs, strict=True)
            fed = {new: names[old] for new, old in pairs if new and old in names}
            self.nodes.append((twin, fed))
        self._passed: object = None

    def check(self, feeds: Mapping[str, object]) -> None:
        """Raises VerificationError for each operand that these feeds make misfit."""
        shapes = [getattr(feeds.get(name), "shape", None) for name in self._types]
        if shapes == self._passed:
            return
        sizes = sizes_in((type, feeds.get(name)) for name, type in self._types.items())
        for node, fed in self.nodes:
            operands = {}
            for value in filter(None, node.inputs):
                feed = feeds.get(fed[value]) if value in fed else None
                operands[value] = facts_in_a_run(feed, sized(value.type, sizes))
            if problems := list(shape_problems(as_in_a_run(node, operands, {}))):
                raise VerificationError(problems)
        self._passed = shapes


class FeedChecker:
    """Holds feeds to the inputs that a function has now."""

    def __init__(self, function: Function) -> None:
        self._types = {input.name: input.type for input in function.inputs}
        self._known = set(storage_by_name(function.module))
        read = [input for input in function.inputs if input.result.num_uses]
        self._read = [input.name for input in read]
        self._needed = {
            input.name
            for input in read
            if payload_of(input) is None and not isinstance(input.type, OptionalType)
        }
        self._quick_checks = [_quick_check(*item) for item in self._types.items()]

    def check(self, feeds: Mapping[str, object]) -> Mapping[str, object]:
        """Returns the feeds that it takes.

        Others may be meant for the graph it was cut from.
        """
        # The usual case is kept quick, since a small graph runs in microseconds.
        if type(feeds) is not dict and not isinstance(feeds, Mapping):
            raise GraphError(
                "expected the feeds as a dict from input names to arrays, "
                f"not {type(feeds).__name__}"
            )
        count = 0
        for name, dtype, rank, pick, sizes in self._quick_checks:
            feed = feeds.get(name)
            if type(feed) is not ndarray:
                if name in feeds or name in self._needed:
                    return self._converted(feeds)
                continue
            if feed.dtype is not dtype:
                return self._converted(feeds)
            if rank is not None and (feed.ndim != rank or pick(feed.shape) != sizes):
                return self._converted(feeds)
            count += 1
        if type(feeds) is dict and len(feeds) == count:
            return feeds
        return self._converted(feeds)

    def _refuse_missing(self, feeds: Mapping[str, object]) -> None:
        unused = [name for name in feeds if name not in self._known]
        for name in self._read:
            if name in feeds:
                continue
            hint = suggestion(name, unused).replace("did you mean", "is it misspelt as")
            if name in self._needed or hint:
                type = self._types[name]
                raise GraphError(f"the feed '{name}' ({type}) is missing{hint}")

    def _converted(self, feeds: Mapping[str, object]) -> dict[str, object]:
        self._refuse_missing(feeds)
        return {
            name: _checked(name, type, feeds[name])
            for name, type in self._types.items()
            if name in feeds
        }
