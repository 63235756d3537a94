"""Converts onnx's node cases between opsets, and judges each result.

`PYTHONPATH=tests/kits python tests/sweeps/opset_sweep.py` prints the counts of the full sweep.
"""

import functools
import warnings
from collections import Counter

import numpy
import onnx
import onnxruntime
from onnx import defs, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

from nodegen.graph import GraphError
from nodegen.onnx import load, to_proto
from nodegen_ops.onnx._defs import DIALECT

OLDEST, NEWEST = 7, min(defs.onnx_opset_version(), DIALECT.version)
RANDOM = ("bernoulli", "training_dropout")


@functools.cache
def all_node_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return collect_testcases(None)


@functools.cache
def node_cases():
    """Those that are not expansions of others."""
    return [
        case
        for case in all_node_cases()
        if "_expanded" not in case.name
        and [entry.domain for entry in case.model.opset_import] == [""]
        and not any(word in case.name for word in RANDOM)
    ]


def by_runtime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, feeds)


def by_reference(model, feeds):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ReferenceEvaluator(model).run(None, feeds)


def attempt(judge, model, feeds):
    """None if the judge cannot run the model; each lacks many versions and types."""
    try:
        return judge(model, feeds)
    except Exception:
        return None


def same(a, b):
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    a, b = numpy.asarray(a), numpy.asarray(b)
    if a.shape != b.shape:
        return False
    if a.dtype == numpy.uint8 and b.dtype.name.startswith("float8"):
        # onnxruntime gives these as their bytes.
        a = a.view(b.dtype)
    if a.dtype.kind in "OUS":
        return bool((a == b).all())
    a, b = a.astype("complex128"), b.astype("complex128")
    return numpy.allclose(a, b, rtol=2e-3, atol=1e-5, equal_nan=True)


def is_valid(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def plain(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, numpy.generic):
        return numpy.asarray(value)
    return value


def changes(model):
    """The opsets at which one of the model's operators changed."""
    ops = {node.op_type for node in model.graph.node}
    return {
        defs.get_schema(op, opset).since_version
        for op in ops
        for opset in range(OLDEST, NEWEST + 1)
        if defs.has(op, opset)
    }


def relabelled(model, opset):
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    copy.opset_import[0].version = opset
    # The newest IR version may be beyond onnxruntime, which matters only for new types.
    copy.ir_version = 10
    return copy


def with_constants(model, feeds):
    """The model with its small inputs, but for the first, as initializers."""
    copy, rest = relabelled(model, model.opset_import[0].version), dict(feeds)
    for info in list(copy.graph.input)[1:]:
        value = rest.get(info.name)
        if isinstance(value, numpy.ndarray) and value.size <= 8:
            copy.graph.initializer.append(numpy_helper.from_array(value, info.name))
            copy.graph.input.remove(info)
            del rest[info.name]
    # onnx's inference cannot read some inputs that its operators accept.
    if not is_valid(copy):
        return model, feeds
    return copy, rest


def verdict(model, feeds, expected, opset):
    """How the conversion went, and the converted model."""
    try:
        converted = to_proto(load(model, opset=opset))
    except GraphError:
        return "refused", None
    if not is_valid(converted):
        return "wrong", converted
    for judge in (by_runtime, by_reference):
        values = attempt(judge, converted, feeds)
        if values is None:
            continue
        # A judge that errs on the original in the same way does not count against it.
        if same(values, expected) or same(values, attempt(judge, model, feeds) or []):
            return "converted", converted
        return "wrong", converted
    return "not run", converted


def conversions(case):
    """Gives (source opset, target opset, verdict) for each conversion of a case."""
    inputs, outputs = case.data_sets[0]
    names = [info.name for info in case.model.graph.input]
    model, feeds = with_constants(
        case.model, dict(zip(names, map(plain, inputs), strict=False))
    )
    expected, own = list(map(plain, outputs)), model.opset_import[0].version
    changed = changes(model)
    # One opset from each version of the operator, and the one before its first.
    targets = sorted({max(opset, OLDEST) for opset in (*changed, min(changed) - 1)})
    for target in targets:
        if target != own:
            yield own, target, verdict(model, feeds, expected, target)[0]
    for old in targets:
        if old < own:
            yield from _from_old_opset(model, feeds, expected, old, own)


def _from_old_opset(model, feeds, expected, old, own):
    """The same node at an old opset, where it may mean something else, goes up.

    If it is not valid there, its conversion to that opset goes up.
    """
    start = relabelled(model, old)
    if is_valid(start):
        expected = attempt(by_runtime, start, feeds)
    else:
        result, start = verdict(model, feeds, expected, old)
        if result != "converted":
            return
    if expected is not None:
        yield old, own, verdict(start, feeds, expected, own)[0]


def sweep(cases):
    """The count of each verdict, and the wrong conversions."""
    counts, wrong = Counter(), []
    for case in cases:
        for source, target, result in conversions(case):
            counts[result] += 1
            if result == "wrong":
                wrong.append(f"{case.name}: {source} to {target}")
    return counts, wrong


if __name__ == "__main__":
    counts, wrong = sweep(node_cases())
    print(*wrong, dict(counts), sep="\n")
