"""Computes one node with onnx's evaluator, which needs only numpy."""

from __future__ import annotations

import warnings
from collections.abc import Mapping

import numpy

from ..graph import NodeValue
from ..graph._internal import Array, dtype_of
from ._question import Question


def _in_its_kind(result: object, value: NodeValue) -> Array | None:
    """numpy widens some results on the way."""
    if not isinstance(result, numpy.ndarray | numpy.generic) or value.elem_kind is None:
        return None
    return numpy.asarray(result).astype(dtype_of(value.elem_kind), copy=False)


def answer(
    question: Question, data: Mapping[NodeValue | None, Array | None]
) -> dict[NodeValue | None, Array | None]:
    """The results by their values. It is empty if the evaluator fails."""
    from onnx.reference import ReferenceEvaluator

    proto = question.proto
    named = zip(proto.input, question.inputs, strict=False)
    feeds = {name: data[value] for name, value in named if name}
    try:
        with warnings.catch_warnings(action="ignore"), numpy.errstate(all="ignore"):
            evaluator = ReferenceEvaluator(
                proto, opsets={proto.domain: question.version}
            )
            results = evaluator.run(list(filter(None, proto.output)), feeds)
    except MemoryError:
        raise
    # It raises whatever numpy does.
    except Exception:
        return {}
    pairs = zip(filter(None, question.results), results, strict=False)
    return {value: _in_its_kind(result, value) for value, result in pairs}
