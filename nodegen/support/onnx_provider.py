"""The provider of the `onnx` dialect, with the places where onnx's inference errs.

A correction takes back what onnx claims wrongly, or what runtimes do not agree on.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import ClassVar

from ..graph import Module, Node, Type
from ..graph._internal import UNKNOWN, Dim, broadcast_dim
from ..graph.helpers import with_dims
from ..onnx import _internal
from ..onnx._internal import Correction, Question
from .onnx_bodies import flow_of, runs_once
from .onnx_body_types import without_dims
from .onnx_folding import Arrays, chosen_branch, folded
from .onnx_layer_types import is_rank_disputed

__all__ = ["OnnxProvider"]

# A product with a float is exact only if that has few binary places.
_FINEST_FRACTION = 1024
_ELLIPSIS = "..."


def _open_from(axis: int, types: Sequence[Type]) -> list[Type]:
    """The types without their dims from `axis` on."""
    return [
        with_dims(t, t.dims and (*t.dims[:axis], *[None] * len(t.dims[axis:])))
        for t in types
    ]


def _given(question: Question) -> list[Type]:
    return [value.type for value in question.inputs if value]


def _attention(question: Question, types: list[Type]) -> list[Type]:
    """onnx computes with an open dim as if it were 0."""
    given = [type.dims for type in _given(question)]
    query, count = question.inputs[0], question.attribute("q_num_heads", None)
    if None in given or (query and is_rank_disputed(query, count)):
        return [with_dims(type, None) for type in types]
    if all(isinstance(dim, int) for dims in given for dim in dims):
        return types
    types = [with_dims(t, t.dims and [d or None for d in t.dims]) for t in types]
    return [*types[:3], *_open_from(3, types[3:])]


def _pool(question: Question, types: list[Type]) -> list[Type]:
    """Before opset 22, onnx counts a last window that starts in the padding."""
    rounds_up = question.attribute("ceil_mode", 0) != 0
    if question.attribute("auto_pad", b"NOTSET") == b"NOTSET":
        is_disputed = rounds_up and question.version < 22
    else:
        is_dilated = max(question.attribute("dilations", [1]), default=1) > 1
        is_disputed = rounds_up or is_dilated or any(question.attribute("pads", [0]))
    if is_disputed:
        return _open_from(2, types)
    return types


def _conv_transpose(question: Question, types: list[Type]) -> list[Type]:
    if question.attribute("auto_pad", b"").startswith(b"SAME"):
        return _open_from(2, types)
    return types


def _labelled(term: str, dims: Sequence[Dim]) -> list[tuple[str, int]]:
    """The axis of each letter in a term of an equation."""
    before, _, after = term.partition(_ELLIPSIS)
    axes = [*range(len(before)), *range(len(dims) - len(after), len(dims))]
    return list(zip(before + after, axes, strict=True))


def _einsum(question: Question, types: list[Type]) -> list[Type]:
    """onnx takes the first size that a letter has, although a 1 is broadcast."""
    given = [type.dims for type in _given(question)]
    if not types or types[0].dims is None or None in given:
        return [with_dims(type, None) for type in types]
    equation = question.attribute("equation", b"").decode().replace(" ", "")
    terms, arrow, output = equation.partition("->")
    sizes: dict[str, list[Dim]] = {}
    for term, dims in zip(terms.split(","), given, strict=True):
        for letter, axis in _labelled(term, dims):
            sizes.setdefault(letter, []).append(dims[axis])
    if not arrow:
        output = _ELLIPSIS + "".join(sorted(k for k in sizes if len(sizes[k]) == 1))
    result = list(types[0].dims)
    for letter, axis in _labelled(output, result):
        result[axis] = reduce(broadcast_dim, sizes[letter])
    return [with_dims(types[0], result)]


def _numbers_only(type: Type) -> Type:
    if type.dims is None:
        return type
    return with_dims(type, [d if isinstance(d, int) else None for d in type.dims])


def _squeeze(question: Question, types: list[Type]) -> list[Type]:
    """An empty list of axes means none to onnx, and all to onnxruntime."""
    axes = question.data(1)
    if (axes is not None and axes.size == 0) or not question.attribute("axes", [0]):
        return [with_dims(type, None) for type in types]
    return types


def _slice(question: Question, types: list[Type]) -> list[Type]:
    """onnx takes axes or steps that have no rank for omitted ones.

    Before opset 11, it also leaves a named dim as it is.
    """
    if question.version < 11:
        types = [_numbers_only(type) for type in types]
    for index in (3, 4):
        if question.type_of(index) is not None and question.data(index) is None:
            return _open_from(0, types)
    return types


def _has_inexact_floats(question: Question) -> bool:
    arrays = map(question.data, range(len(question.inputs)))
    numbers = [
        number
        for array in arrays
        if array is not None and array.dtype.kind not in "biu"
        for number in array.flat
    ]
    return not all((float(n) * _FINEST_FRACTION).is_integer() for n in numbers)


def _range(question: Question, types: list[Type]) -> list[Type]:
    if _has_inexact_floats(question):
        return _open_from(0, types)
    return types


def _resize(question: Question, types: list[Type]) -> list[Type]:
    """Runtimes round a scaled size differently, and not all of them scale a crop."""
    sizes = question.type_of(3)
    if sizes is not None and sizes.dims != (0,):
        if question.data(3) is None:
            return _open_from(0, types)
        return types
    mode = question.attribute("coordinate_transformation_mode", b"")
    scales = question.attribute("scales", [1.0])
    is_exact = all((scale * _FINEST_FRACTION).is_integer() for scale in scales)
    if is_exact and mode != b"tf_crop_and_resize":
        return _range(question, types)
    return _open_from(0, types)


def _loop(question: Question, types: list[Type]) -> list[Type]:
    """onnx gives a carried sequence the dims that it has after one iteration."""
    carried = max(len(question.inputs) - 2, 0)
    return [*map(without_dims, types[:carried]), *types[carried:]]


def _like_input(question: Question, types: list[Type]) -> list[Type]:
    """For an operator of which some version has no inference."""
    return [question.type_of(0) or UNKNOWN]


_CORRECTIONS: dict[str, Correction] = {
    "Attention": _attention,
    "AveragePool": _pool,
    "ConvTranspose": _conv_transpose,
    "Einsum": _einsum,
    "GroupNormalization": _like_input,
    "Loop": _loop,
    "LpPool": _pool,
    "MaxPool": _pool,
    "MeanVarianceNormalization": _like_input,
    "Range": _range,
    "Resize": _resize,
    "Slice": _slice,
    "Squeeze": _squeeze,
    "Upsample": _resize,
}


class OnnxProvider(_internal.OnnxProvider):
    """Asks onnx about one node at a time."""

    corrections: ClassVar = {("", op): fix for op, fix in _CORRECTIONS.items()}
    hasty: ClassVar = {("", op) for op in ("Pad", "Resize", "StringNormalizer")}
    flow_of = staticmethod(flow_of)
    runs_once = staticmethod(runs_once)
    chosen_body = staticmethod(chosen_branch)

    def widened(
        self, node: Node, grads: Sequence[object]
    ) -> Callable[..., object] | None:
        """What applies the node's derivatives in float32, if 16 bits are too few for them."""
        # It builds nodes, so it needs the dialect's classes.
        from .onnx_gradients import widened

        return widened(node, grads)

    def evaluate(
        self, node: Node, arrays: Arrays, module: Module | None
    ) -> Arrays | None:
        """The results for these inputs, if the node may be folded."""
        return folded(node, arrays, partial(self.ask_evaluator, node, module))
