"""Chooses a node's test vectors among the instances that the search finds, and encodes them."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from random import Random

import ml_dtypes
import numpy
from onnx import ModelProto, numpy_helper

from .._collections import items
from .._kernels import as_double, is_narrow
from .._rewrite import is_random
from ..graph import ElemKind, MemberDef
from ..graph.abi import Array
from ..graph.queries import elem_kind_of
from ._agreement import Tolerance, has_numbers, is_float, type_difference
from ._checks import Check, has_usual_kinds, outside_domain
from ._edge_cases import has_guard, is_undefined
from ._examples import value_text
from ._instances import (
    Graph,
    Instance,
    Tensor,
    build,
    data_tensors,
    is_list,
    tensors,
    without_labels,
)
from ._kernel_cases import (
    any_graph,
    invalid_instances,
    model_of,
    plain_arrays,
    right_results,
    wide_and_narrow,
)
from ._models import model_instances
from ._outcomes import Inapplicable, Refused, SkipInstance, Slip, Unsupported
from ._running import Engine, by_expansion, on_runtimes, second_opinion
from ._search import run_trials
from ._subjects import Subject
from ._suite import VECTORS, Result, Settings, Vector

# The tolerances of onnx's backend tests, and an absolute one that leaves a kernel more room.
_RTOL, _STRICT_ATOL, _ATOL = 1e-3, 1e-7, 1e-5
_SIZE_CLASSES = (0, 1, 16, 64, 256)


class _Gathering(Check):
    """Finds no fault, and keeps each instance that has right results."""

    name = VECTORS
    reads_values = True
    faults_of_examples = ()

    def __init__(self, subject: Subject, engine: Engine) -> None:
        super().__init__(subject, engine)
        self.kept: list[tuple[Instance, list[Array]]] = []

    def further(self, rng: Random, found: Sequence[Instance]) -> Iterator[Instance]:
        return wide_and_narrow(rng, self, found)

    def examine(self, instance: Instance) -> bool:
        subject, instance = self.subject, without_labels(instance)
        self.gate(instance)
        if is_random(build(subject, instance).root):
            raise Inapplicable("its results are random")
        plain_arrays([tensor.feed for tensor in tensors(instance)])
        results = right_results(subject, self.meaning, instance)
        arrays = plain_arrays(results)
        is_finite = all(numpy.isfinite(a).all() for a in arrays if is_float(a))
        if not (is_finite or has_guard(subject)) or is_undefined(subject, instance):
            raise outside_domain()
        self.kept.append((instance, arrays))
        return has_numbers(results)


def _traits(instance: Instance) -> set[Hashable]:
    """Returns what sets an instance apart: kinds, ranks, sizes, members and extreme data."""
    found: set[Hashable] = set()
    for name, value in instance.items():
        if not any(isinstance(part, Tensor) for part in items(value)):
            found.add((name, value_text(value)))
    data = data_tensors(instance)
    for at, tensor in enumerate(data):
        shape = tensor.array.shape
        sizes = [sum(size > limit for limit in _SIZE_CLASSES) for size in shape]
        found |= {(at, len(shape)), *(("size", size) for size in sizes)}
        found.add(("long axes", tuple(size > 16 for size in shape[-2:])))
        found.add((tensor.kind, max(shape, default=1) > 16))
    if data and data[0].array.dtype.kind in "iuf" and data[0].array.size:
        found.add(("scale", math.frexp(abs(as_double(data[0].array)).max())[1] // 5))
    return found


def _most_varied(instances: Sequence[Instance]) -> Iterator[int]:
    """Orders instances so that each adds the most that is new. A new kind goes before all."""
    left = {at: _traits(instance) for at, instance in enumerate(instances)}
    kinds = [{tensor.kind for tensor in tensors(instance)} for instance in instances]
    seen: Counter[Hashable] = Counter()

    def novelty(at: int) -> tuple[bool, float]:
        has_new_kind = any(not seen[kind] for kind in kinds[at])
        return has_new_kind, math.fsum(0.25 ** seen[trait] for trait in left[at])

    while left:
        best = max(left, key=novelty)
        seen.update([*left.pop(best), *kinds[best]])
        yield best


def _tolerances(subject: Subject, results: Sequence[Array]) -> tuple[float, float]:
    """Returns the relative error that results may have, and the absolute one of the definition."""
    own = Tolerance.of(subject.trials.tolerance)
    floats = (array.dtype for array in results if is_float(array))
    steps = [2 * float(ml_dtypes.finfo(d).eps) for d in floats]  # type: ignore[no-untyped-call]
    return max([_RTOL, *steps]) + own.relative, sum(own)


def _check_expansion(subject: Subject, instance: Instance, right: list[Array]) -> None:
    """Raises SkipInstance if the model's local function would not give these results."""
    rtol, atol = _tolerances(subject, right)
    for engine in (on_runtimes, second_opinion):
        try:
            got = by_expansion(subject, engine)(instance)
        except (Unsupported, ImportError):
            continue
        except Refused:
            # Few standard operators take these kinds, but the user's kernel does.
            if any(is_narrow(tensor.array.dtype) for tensor in tensors(instance)):
                return
            raise
        pairs = zip(
            map(as_double, plain_arrays(got)), map(as_double, right), strict=True
        )
        if type_difference(list(right), got) or not all(
            numpy.allclose(a, b, rtol, atol + _STRICT_ATOL, True) for a, b in pairs
        ):
            raise Inapplicable("its expansion gives other results")


def _plain(value: object) -> object:
    """Converts a member's value for JSON, which has no infinity."""
    if isinstance(value, Tensor):
        return _plain(value.array.tolist())
    if is_list(value) or isinstance(value, list):
        return [_plain(item) for item in value]  # type: ignore[attr-defined]
    if isinstance(value, ElemKind):
        return value.value
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if isinstance(value, int | float | str | None) else value_text(value)


def _files(
    graph: Graph, model: ModelProto, results: Sequence[Array], **more: object
) -> dict[str, bytes]:
    """Encodes a case. An omitted operand or result is null in `case.json`."""
    node, slots = graph.root, graph.subject.slots
    arrays = {value: tensor.array for value, tensor in graph.tensors.items()}
    arrays |= dict(zip(graph.outputs(), results, strict=False))
    members = {
        slots[name].field.name: _plain(value)
        for name, value in graph.instance.items()
        if isinstance(slots[name].field, MemberDef)
    }
    case = {"node": node.definition.name, "members": members, **more}
    files = {"model.onnx": model.SerializeToString(deterministic=True)}
    sides = [("input", node.inputs, node.input_name)]
    sides += [("output", node.results, node.result_name)] if results else []
    for side, values, name_at in sides:
        entries: list[object] = [None] * len(values)
        for at, value in enumerate(values):
            if value is not None:
                array, file = arrays[value], f"{side}_{at}.bin"
                files[file] = numpy_helper.from_array(array).raw_data
                kind = elem_kind_of(array.dtype).value
                entries[at] = {
                    "name": name_at(at),
                    "kind": kind,
                    "dims": array.shape,
                    "file": file,
                }
        case[f"{side}s"] = entries
    fed = {value.name: array for value, array in arrays.items()}
    ends = {
        "input": [(info.name, fed[info.name]) for info in model.graph.input],
        "output": zip(
            (info.name for info in model.graph.output), results, strict=False
        ),
    }
    for side, pairs in ends.items():
        for at, (name, array) in enumerate(pairs):
            proto = numpy_helper.from_array(array, name)
            files[f"test_data_set_0/{side}_{at}.pb"] = proto.SerializeToString()
    if results:
        rtol, atol = _tolerances(graph.subject, results)
        limits = {"rtol": rtol, "atol": min(atol + _ATOL, 1e300)}
        files["data.json"] = json.dumps(limits).encode()
        case |= limits
    case["files"] = list(files)
    return {"case.json": f"{json.dumps(case, indent=1)}\n".encode(), **files}


def _valid_vectors(
    subject: Subject, kept: Sequence[tuple[Instance, list[Array]]], skips: list[str]
) -> Iterator[Vector]:
    """Yields each vector once, the most varied first. `skips` gains why others are left out."""
    definition, seen = subject.steps[0].definition, set()
    for at in _most_varied([instance for instance, _ in kept]):
        instance, results = kept[at]
        try:
            if definition.expands and definition.has_reference:
                _check_expansion(subject, instance, results)
            graph = build(subject, instance)
            files = _files(graph, model_of(graph, results, True), results)
        except SkipInstance as skip:
            skips.append(str(skip))
            continue
        if (key := hash(tuple(files.values()))) not in seen:
            seen.add(key)
            yield Vector(True, files)


def _invalid_vectors(subject: Subject, found: Sequence[Instance]) -> Iterator[Vector]:
    """Yields one vector for each sort of reason."""
    seen = set()
    for instance, reason in invalid_instances(subject, found):
        sort = re.sub(r"\[.*?\]|\w*[-\d.]+|bool", "", reason)
        with suppress(SkipInstance, Slip):
            if sort not in seen:
                plain_arrays([tensor.feed for tensor in tensors(instance)])
                graph = any_graph(subject, instance)
                yield Vector(
                    False, _files(graph, model_of(graph, (), False), (), refused=reason)
                )
                seen.add(sort)


def vectors_of(subject: Subject, settings: Settings) -> Result:
    """Returns `settings.trials` vectors, those of the model's own nodes, and invalid ones."""
    count = settings.trials
    findings = run_trials(_Gathering, subject, settings.seed, max(count, 25))
    gathering, of_model = findings.check, _Gathering(subject, on_runtimes)
    assert isinstance(gathering, _Gathering)
    skips = findings.commonest_reasons()[::-1]
    if findings.mistake:
        return Result(report=f"{subject.name}: {findings.mistake.summary}")
    # An open field stands for float32, unless the node cannot do with that.
    usual = [pair for pair in gathering.kept if has_usual_kinds(subject, pair[0])]
    kept = usual or gathering.kept
    for instance in model_instances(subject, settings.model) if settings.model else ():
        with suppress(SkipInstance):
            of_model.examine(instance)
    with numpy.errstate(all="ignore"):
        vectors = list(islice(_valid_vectors(subject, kept, skips), count))
        vectors += _valid_vectors(subject, of_model.kept, skips)
        if not vectors:
            return Result(skipped=skips[-1] if skips else "it has no instance")
        found = [instance for instance, _ in kept]
        vectors += islice(_invalid_vectors(subject, found), count)
    return Result(vectors=tuple(vectors))
