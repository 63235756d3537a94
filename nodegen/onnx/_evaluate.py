"""Computes one node with onnx's evaluator, which needs only numpy."""

from __future__ import annotations

import warnings
from collections.abc import Mapping

import numpy

from ..graph import NodeValue
from ..graph._internal import Array
from ._question import Question


def answer(
    question: Question, data: Mapping[NodeValue | None, Array | None]
) -> dict[NodeValue | None, Array | None]:
    """The results by their values, in numpy's kinds. It is empty if the evaluator fails."""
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
    return {value: numpy.asarray(result) for value, result in pairs}
