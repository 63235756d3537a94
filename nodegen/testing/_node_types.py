"""Checks that a node's types are those of the values that it really gives."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy

from .._kernels import dims_fit, tensor_mismatch
from ..graph import (
    Node,
    NodeValue,
    OptionalType,
    SequenceType,
    TensorType,
    Type,
    UnknownType,
    helpers,
)
from ..graph._internal import result_field_at
from ._checks import Check, shown
from ._engines import Engine
from ._graphs import Graph, build, check_node, fully_known
from ._instances import Instance, data_tensors, named_sizes, without_labels
from ._meanings import ReferenceFailed, first_meaning
from ._naming import each_dim_named, each_size_named
from ._outcomes import NARROW_IT, Mistake, Refused, Unfit, error_rows
from ._promises import has_usual_kinds
from ._subjects import Subject
from ._worker import Outputs

_DISPUTED_KIND = re.compile(r"Type \(tensor\(\w+\)\) of output arg")


def _views(instance: Instance) -> Iterator[Instance]:
    """The same tensors, of which the graph is told more or less."""
    yield without_labels(instance)
    yield fully_known(instance)
    yield instance
    yield each_size_named(instance)
    yield each_dim_named(instance)


def _type_mismatch(data: object, type: Type, sizes: Mapping[str, int]) -> str | None:
    """Says which part of `type` the data contradicts. A sequence's dims count too."""
    if isinstance(type, OptionalType):
        return None if data is None else _type_mismatch(data, type.element, sizes)
    if isinstance(type, SequenceType):
        if not isinstance(data, list):
            return "type"
        for item in data:
            if found := _type_mismatch(item, type.element, sizes):
                return found
    elif isinstance(type, TensorType):
        if not isinstance(data, numpy.ndarray):
            return "type"
        return tensor_mismatch(data, type, sizes)
    return None


def _is_a_slip(failure: ReferenceFailed) -> bool:
    """Whether it is an error in the code, and no way to refuse an instance."""
    error = failure.error
    if isinstance(error, AttributeError):
        return True
    is_omitted_input = isinstance(error, TypeError) and "NoneType" in str(error)
    return error is None or is_omitted_input or isinstance(error, NameError)


class TypesCheck(Check):
    """With fixed and with named dims. The contents that types follow count too."""

    name = "types"

    def __init__(self, subject: Subject, engine: Engine) -> None:
        super().__init__(subject, engine)
        self._meaning = first_meaning(subject, engine)
        self._definition = subject.steps[0].definition
        if self._definition.has_reference:
            # It needs no runtime, so a trial costs little.
            self.effort = 2.0

    def _results(self, instance: Instance) -> Outputs:
        try:
            return self._meaning(instance)
        except ReferenceFailed as failure:
            if not (_is_a_slip(failure) and has_usual_kinds(self.subject, instance)):
                raise
            rows = error_rows("its results", failure)
            summary = "its reference fails"
            raise Mistake(summary, "reference", instance, rows, NARROW_IT) from None
        except Refused as refusal:
            if not _DISPUTED_KIND.search(str(refusal)) or self._definition.expands:
                raise
            rows = error_rows("its results", refusal)
            summary = "the runtime disputes the element kind of a result"
            raise Mistake(summary, "results", instance, rows) from None

    def _is_promotion(self, instance: Instance, data: object) -> bool:
        """Whether numpy chose the kind, for inputs that the node may not be meant for."""
        if not self._definition.has_reference:
            return False
        if has_usual_kinds(self.subject, instance):
            return False
        dtypes = {t.array.dtype for t in data_tensors(instance)}
        return dtypes != {getattr(data, "dtype", None)}

    def _mistake(
        self, view: Instance, value: NodeValue, what: str, claim: str, data: object
    ) -> Mistake:
        field = result_field_at(value.node, value.index)
        keys = ["content"] if what == "content" else ["infer", "type"]
        keys = [f"{key}.{field.python_name}" for key in keys]
        key = next((k for k in keys if k in self.subject.trials.places), "results")
        sizes = named_sizes(view) or {}
        where = ", ".join(f"{name} = {size}" for name, size in sizes.items())
        if where:
            claim += f", where {where}"
        rows = [
            ("expected", f"{claim}\tby the definition"),
            ("got", f"{shown(data)}\tby {self._meaning.name}"),
        ]
        summary = f"the {what} of its result {field.name} is not what {self._meaning.name} gives"
        advice = NARROW_IT
        if what == "element kind" and self._definition.has_reference:
            advice = "If numpy has widened the result, end the reference with `astype`."
        return Mistake(summary, key, view, rows, advice, rests_on_runtime=True)

    def _judge(self, view: Instance, node: Node, results: Outputs) -> None:
        sizes = named_sizes(view) or {}
        for value, data in zip(filter(None, node.results), results, strict=True):
            if self._is_given(view, value):
                continue
            what = _type_mismatch(data, value.type, sizes)
            if what == "element kind" and self._is_promotion(view, data):
                raise Unfit(f"its reference gives {shown(data)} for {value.type}")
            if what is not None:
                raise self._mistake(view, value, what, str(value.type), data)
            content = helpers.shape_value(value)
            if content is None or not isinstance(data, numpy.ndarray):
                continue
            if not dims_fit(content, data.ravel().tolist(), sizes):
                raise self._mistake(view, value, "content", str(list(content)), data)

    def _is_given(self, instance: Instance, value: NodeValue) -> bool:
        """A type that the caller gives is the caller's to get right."""
        given = instance.get(result_field_at(value.node, value.index).python_name)
        return isinstance(given, Type) and not isinstance(given, UnknownType)

    def _judge_view(self, view: Instance, results: Outputs) -> None:
        try:
            node = Graph(self.subject, view).add(self.subject.steps[0])
        except Refused as refusal:
            if not named_sizes(view):
                return
            rows = error_rows("a type, as with fixed dims", refusal)
            summary = "its type expression fails on named dims"
            raise Mistake(summary, "results", view, rows) from None
        with suppress(Refused):
            # A node may ask for numbers under `verify`.
            check_node(node)
            self._judge(view, node, results)

    def examine(self, instance: Instance) -> bool:
        self.gate(instance)
        fixed = without_labels(instance)
        results = self._results(fixed)
        views = list(_views(instance))
        # Where sizes give no number, a formula for them promises nothing either.
        if all(build(self.subject, view).has_open_sizes() for view in views[:2]):
            views = views[:2]
        for view in views:
            self._judge_view(view, results)
        return True
