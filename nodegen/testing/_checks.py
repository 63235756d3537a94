"""What all checks share, and the checks of a node's copies and of its types."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from random import Random
from typing import ClassVar

import numpy

from .. import onnx
from .._kernels import dims_fit, tensor_mismatch
from ..graph import (
    ElemKind,
    Function,
    GraphError,
    InputDef,
    MemberDef,
    Node,
    NodeValue,
    OptionalType,
    SequenceType,
    TensorType,
    Type,
    UnknownType,
    helpers,
)
from ..graph.abi import UserType
from ..graph.queries import member_value, result_field_at, types_agree
from ..onnx._internal import ModelWriter
from ._examples import tensor_text
from ._instances import (
    Graph,
    Instance,
    Tensor,
    build,
    check_node,
    data_tensors,
    each_dim_named,
    each_size_named,
    fully_known,
    has_empty,
    has_labels,
    named_sizes,
    operands,
    structure,
    tensors,
    without_labels,
)
from ._outcomes import (
    NARROW_IT,
    Counterexample,
    Refused,
    SkipInstance,
    Slip,
    error_rows,
    reason,
)
from ._random_values import STYLES
from ._running import Engine, Gate, ReferenceFailed, first_meaning
from ._subjects import Subject
from ._worker import Outputs

_SHOWN_ELEMENTS = 24

# How a dialect's own function may insist on constant inputs or known sizes.
_INSISTS = re.compile("constant|not known")

_DISPUTED_KIND = re.compile(r"Type \(tensor\(\w+\)\) of output arg")


class Check:
    """One property of one subject.

    Each graph is tried with `feeds` sets of data, in the `styles`. `verifies` says
    whether its instances must be valid, and `effort` scales the number of trials. One
    that `reads_values` is also given extreme data. An example that it skips for one of
    the reasons in `faults_of_examples` is a failure.
    """

    name: ClassVar[str]
    feeds: ClassVar[int] = 1
    styles: ClassVar[Sequence[str]] = tuple(STYLES)
    verifies: ClassVar[bool] = True
    reads_values: ClassVar[bool] = False
    faults_of_examples: ClassVar[tuple[type[SkipInstance], ...]] = (SkipInstance,)
    effort = 1.0

    def __init__(self, subject: Subject, engine: Engine) -> None:
        self.subject, self.engine = subject, engine
        self.gate = Gate(subject)
        # Whether the data is extreme by now, so that a formula may be ill-conditioned.
        self.is_strained = False
        self.definition = subject.steps[-1].definition
        self.meaning = first_meaning(subject, engine)

    def screen(self, instance: Instance) -> None:
        """Raises SkipInstance, at little cost, for an instance that `examine` would refuse."""

    def further(self, rng: Random, found: Sequence[Instance]) -> Iterator[Instance]:
        """Yields instances that only this check needs, made from valid ones."""
        yield from ()

    def examine(self, instance: Instance) -> bool:
        """Judges an instance, and returns whether it had values.

        Raises Counterexample or SkipInstance.
        """
        raise NotImplementedError


def shown(data: object) -> str:
    """Spells a result's type and its data."""
    if isinstance(data, list):
        return f"[{', '.join(map(shown, data))}]"
    if not isinstance(data, numpy.ndarray):
        return repr(data)
    text = tensor_text(Tensor(data))
    return text if data.size <= _SHOWN_ELEMENTS else text.partition(" = ")[0]


def outside_domain() -> SkipInstance:
    """Returns the reason to skip an instance at which the arithmetic has no defined answer."""
    return SkipInstance("it divides by zero, or leaves a function's domain")


def _kinds_by_field(subject: Subject, instance: Instance) -> list[set[ElemKind]]:
    """Groups the instance's kinds by their fields' `elem_kinds`, the empty list first."""
    found: dict[tuple[ElemKind, ...], set[ElemKind]] = {(): set()}
    for field, tensor in operands(subject, instance):
        found.setdefault(field.elem_kinds, set()).add(tensor.kind)
    return list(found.values())


def _has_declared_kinds(subject: Subject, instance: Instance) -> bool:
    """Whether every kind is one that its field lists, and like fields have like kinds."""
    open, *listed = _kinds_by_field(subject, instance)
    return not open and all(len(kinds) <= 1 for kinds in listed)


def has_usual_kinds(subject: Subject, instance: Instance) -> bool:
    """Whether the kinds are declared ones, where a field that lists none stands for float32."""
    open, *listed = _kinds_by_field(subject, instance)
    return open <= {ElemKind.FLOAT32} and all(len(kinds) <= 1 for kinds in listed)


def is_about_open_kinds(refusal: Refused, subject: Subject, instance: Instance) -> bool:
    """Whether a pattern got unusual kinds only since a node of a user's lists none."""
    if not refusal.is_about_kinds or has_usual_kinds(subject, instance):
        return False
    dialects = (
        step.definition.dialect
        for step in subject.steps
        for slot in step.slots
        if isinstance(slot.field, InputDef) and not slot.field.elem_kinds
    )
    return any(dialect and not dialect.standard for dialect in dialects)


def usual_bases(subject: Subject, found: Sequence[Instance]) -> list[Instance]:
    """Returns the instances that have data, with fixed dims. Unusual kinds are a last resort."""
    whole = [without_labels(i) for i in found if data_tensors(i) and not has_empty(i)]
    return [base for base in whole if has_usual_kinds(subject, base)] or whole


def is_refused_as_empty(refusal: Refused, instance: Instance) -> bool:
    """Whether a runtime, and not nodegen's own checks, refused an empty tensor."""
    return has_empty(instance) and str(refusal).startswith(("onnxruntime", "PyTorch"))


def blame_slip(
    refusal: Refused, key: str, subject: Subject, instance: Instance
) -> None:
    """Raises Slip if the code under `key` fails by mistake, on an instance that it is for."""
    if refusal.slip and not has_labels(instance) and has_usual_kinds(subject, instance):
        slip = Slip(subject.name, key, instance, refusal.slip)
        if subject.is_rule:
            # It also says which of the pattern's names were None.
            slip.rows = error_rows("no error", refusal)
        raise slip from None


def is_excused(refusal: Refused, subject: Subject, instance: Instance) -> bool:
    """Whether what an expansion or a derivative builds may fairly refuse the instance."""
    text = str(refusal)
    if is_refused_as_empty(refusal, instance):
        return True
    if refusal.is_about_kinds:
        return not _has_declared_kinds(subject, instance)
    if not has_usual_kinds(subject, instance) and "onnxruntime" in text:
        return True
    # It may need sizes, which it can ask for in many ways.
    if has_labels(instance) and "onnxruntime" not in text:
        return True
    if refusal.lacks_a_type or _INSISTS.search(text):
        return True
    # numpy lets a scalar have the axes 0 and -1.
    first = next(tensors(instance), None)
    return first is not None and first.array.ndim == 0


def _member_key(field: MemberDef, value: object) -> Hashable:
    if isinstance(value, Function):
        return len(value.inputs), len(value.outputs)
    return field.key(value)


def _operand_text(value: NodeValue | None) -> str:
    return "nothing" if value is None else f"{value.name}: {value.type}"


def _is_kept(old: Type, new: Type) -> bool:
    """Whether a type survived.

    A file may leave out what can be derived, but contradicts nothing.
    """
    return types_agree(old, new) and (old.dims is None or new.dims is not None)


def _changes(old: Node, new: Node) -> Iterator[tuple[str, object, object]]:
    """Yields each part that differs, as it was and as it is."""
    if type(old) is not type(new):
        yield "class", type(old).__name__, type(new).__name__
        return
    before, after = (list(map(_operand_text, node.inputs)) for node in (old, new))
    if before != after:
        yield "list of inputs", ", ".join(before), ", ".join(after)
    for index, field in enumerate(old.definition.members):
        was, now = member_value(old, index), member_value(new, index)
        if _member_key(field, was) != _member_key(field, now):
            yield f"member {field.name}", repr(was), repr(now)
    old_types, new_types = ([v.type for v in n.results if v] for n in (old, new))
    if len(old_types) != len(new_types) or not all(map(_is_kept, old_types, new_types)):
        was, now = (", ".join(map(str, types)) for types in (old_types, new_types))
        yield "list of result types", was, now


def _can_be_saved(node: Node) -> bool:
    types = (member.type for member in node.definition.members)
    own = (type for type in types if isinstance(type, UserType))
    return node.definition.serialize and all("encode" in t.functions for t in own)


class CopiesCheck(Check):
    """A node survives cloning, saving and loading. It need not be valid for that."""

    name = "copies"
    verifies = False
    faults_of_examples = ()

    def __init__(self, subject: Subject, engine: Engine) -> None:
        super().__init__(subject, engine)
        # A user's own encoding is what is likeliest to lose something.
        has_own = any(
            isinstance(member.type, UserType) for member in self.definition.members
        )
        self.effort = 3.0 if has_own else 0.25

    def _reloaded(self, function: Function) -> Function:
        try:
            model = ModelWriter(function).write()
        except GraphError as error:
            # A save may refuse, so long as it does not garble.
            raise Refused(error) from None
        return onnx.load(model, [self.subject.library.package]).main

    def _compare(
        self, how: str, copy: Callable[[Function], Function], graph: Graph
    ) -> None:
        node, instance = graph.root, graph.instance
        try:
            changes = list(_changes(node, copy(graph.function).node(node.name)))
        except Refused:
            raise
        # A user's type brings its own code.
        except Exception as error:
            rows = error_rows("the same node", reason(error))
            raise Counterexample(f"it cannot be {how}", "", instance, rows) from None
        if changes:
            part, was, now = changes[0]
            rows = [("expected", str(was)), ("got", str(now))]
            summary = f"its {part} changes when it is {how}"
            raise Counterexample(summary, "", instance, rows)

    def examine(self, instance: Instance) -> bool:
        graph = build(self.subject, instance, verifies=False)
        node = graph.root
        graph.save(node.results)
        self._compare("cloned", lambda function: function.module.clone().main, graph)
        if _can_be_saved(node):
            self._compare("saved and loaded", self._reloaded, graph)
        return True


def _views(instance: Instance) -> Iterator[Instance]:
    """Yields the same tensors, of which the graph is told more or less."""
    yield without_labels(instance)
    yield fully_known(without_labels(instance))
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


class TypesCheck(Check):
    """A node's types and contents are those of its real results, with fixed and with named dims."""

    name = "types"

    def __init__(self, subject: Subject, engine: Engine) -> None:
        super().__init__(subject, engine)
        if self.definition.has_reference:
            # It needs no runtime, so a trial costs little.
            self.effort = 2.0

    def _results(self, instance: Instance) -> Outputs:
        try:
            return self.meaning(instance)
        except ReferenceFailed as failure:
            blame_slip(failure, "reference", self.subject, instance)
            if failure.error or not has_usual_kinds(self.subject, instance):
                raise
            rows = error_rows("its results", failure)
            summary = "its reference fails"
            raise Counterexample(
                summary, "reference", instance, rows, NARROW_IT
            ) from None
        except Refused as refusal:
            if self.definition.expands:
                blame_slip(refusal, "expand", self.subject, instance)
            if not _DISPUTED_KIND.search(str(refusal)) or self.definition.expands:
                raise
            rows = error_rows("its results", refusal)
            summary = "the runtime disputes the element kind of a result"
            raise Counterexample(summary, "results", instance, rows) from None

    def _is_promotion(self, instance: Instance, data: object) -> bool:
        """Whether numpy chose the kind, for inputs that the node may not be meant for."""
        if not self.definition.has_reference or has_usual_kinds(self.subject, instance):
            return False
        dtypes = {t.array.dtype for t in data_tensors(instance)}
        return dtypes != {getattr(data, "dtype", None)}

    def _mistake(
        self, view: Instance, value: NodeValue, what: str, declared: str, data: object
    ) -> Counterexample:
        field = result_field_at(value.node, value.index)
        keys = ["content"] if what == "content" else ["infer", "type"]
        keys = [f"{key}.{field.python_name}" for key in keys]
        key = next((k for k in keys if k in self.subject.trials.places), "results")
        sizes = named_sizes(view) or {}
        where = ", ".join(f"{name} = {size}" for name, size in sizes.items())
        if where:
            declared += f", where {where}"
        rows = [
            ("expected", f"{declared}\tby the definition"),
            ("got", f"{shown(data)}\tby {self.meaning.name}"),
        ]
        summary = f"the {what} of its result {field.name} is not what {self.meaning.name} gives"
        advice = NARROW_IT
        if what == "element kind" and self.definition.has_reference:
            advice = "If numpy has widened the result, end the reference with `astype`."
        return Counterexample(summary, key, view, rows, advice, rests_on_runtime=True)

    def _judge(self, view: Instance, node: Node, results: Outputs) -> None:
        sizes = named_sizes(view) or {}
        for value, data in zip(filter(None, node.results), results, strict=True):
            if self._is_given(view, value):
                continue
            what = _type_mismatch(data, value.type, sizes)
            if what == "element kind" and self._is_promotion(view, data):
                raise SkipInstance(
                    f"its reference gives {shown(data)} for {value.type}"
                )
            if what is not None:
                raise self._mistake(view, value, what, str(value.type), data)
            content = helpers.shape_value(value)
            if content is None or not isinstance(data, numpy.ndarray):
                continue
            if not dims_fit(content, data.ravel().tolist(), sizes):
                raise self._mistake(view, value, "content", str(list(content)), data)

    def _is_given(self, instance: Instance, value: NodeValue) -> bool:
        """Whether the caller gave the value's type, which is then the caller's to get right."""
        given = instance.get(result_field_at(value.node, value.index).python_name)
        return isinstance(given, Type) and not isinstance(given, UnknownType)

    def _judge_view(self, graph: Graph, results: Outputs) -> None:
        view = graph.instance
        try:
            node = graph.add(self.subject.steps[0])
        except Refused as refusal:
            if not named_sizes(view):
                return
            rows = error_rows("a type, as with fixed dims", refusal)
            summary = "its type expression fails on named dims"
            raise Counterexample(summary, "results", view, rows) from None
        with suppress(Refused):
            # A node may ask for numbers under `verify`.
            check_node(node, limits_size=False)
            self._judge(view, node, results)

    def examine(self, instance: Instance) -> bool:
        self.gate(instance)
        fixed = without_labels(instance)
        results = self._results(fixed)
        views = {structure(view): view for view in _views(instance)}
        is_open = True
        for view in views.values():
            # Where sizes give no number, a formula for them promises nothing either.
            if is_open and has_labels(view):
                break
            graph = Graph(self.subject, view)
            self._judge_view(graph, results)
            is_open = is_open and graph.has_open_sizes()
        return True
