"""Derives the output types of onnx's node cases, and judges them by the expected outputs.

`PYTHONPATH=tests/kits python tests/sweeps/type_sweep.py` prints the counts.
"""

import re
from collections import Counter

import numpy
from onnx import numpy_helper

from nodegen.graph import VerificationError
from nodegen.onnx import load
from opset_sweep import all_node_cases, plain
from type_kit import bare, is_known, sizes_in, wrong_claims

# Whether the inputs' dims are named, and whether integer inputs are constants.
VARIANTS = {
    "fixed": (False, False),
    "named": (True, False),
    "fixed, constant integers": (False, True),
    "named, constant integers": (True, True),
}


def _data(item):
    if isinstance(item, list):
        return [_data(element) for element in item]
    return plain(item)


def _make_integers_constant(graph, feeds):
    for info in list(graph.input):
        data = feeds[info.name]
        is_tensor = info.type.HasField("tensor_type")
        if is_tensor and data.dtype in (numpy.int32, numpy.int64):
            graph.initializer.append(numpy_helper.from_array(data, info.name))
            graph.input.remove(info)


def _name_dims(graph):
    for index, info in enumerate(graph.input):
        for axis, dim in enumerate(info.type.tensor_type.shape.dim):
            dim.dim_param = f"d{index}_{axis}"


def _is_nested(graph):
    has_body = any(a.HasField("g") for node in graph.node for a in node.attribute)
    return has_body or not all(i.type.HasField("tensor_type") for i in graph.input)


def judge(case, named, constant):
    """What is wrong with the derived types, and whether the outputs' are fully known."""
    model = bare(case.model)
    graph, (inputs, outputs) = model.graph, case.data_sets[0]
    feeds = {i.name: _data(data) for i, data in zip(graph.input, inputs, strict=True)}
    found = {o.name: _data(data) for o, data in zip(graph.output, outputs, strict=True)}
    if constant:
        # Before this version, an initializer must be an input too.
        model.ir_version = max(model.ir_version, 4)
        _make_integers_constant(graph, feeds)
    if named:
        _name_dims(graph)
    main = load(model).main
    values = {save.placeholder.name: save.input for save in main.saves}
    assert values.keys() == found.keys()
    # A body or a sequence may declare names that stand for no one size.
    loose = (
        set(re.findall(r'dim_param: "(.*)"', str(graph))) if _is_nested(graph) else ()
    )
    sizes = dict.fromkeys(loose) | sizes_in(model, feeds)
    faults = wrong_claims(values, found, sizes)
    try:
        main.verify()
    except VerificationError as error:
        faults.append(str(error))
    faults = [f"{case.name}: {fault}" for fault in faults]
    is_whole = all(is_known(value.type) for value in values.values())
    return faults, is_whole and None not in sizes.values()


if __name__ == "__main__":
    for variant, options in VARIANTS.items():
        counts = Counter()
        for case in all_node_cases():
            faults, is_whole = judge(case, *options)
            counts.update(cases=1, known=is_whole, wrong=bool(faults))
            for fault in faults:
                print(fault)
        print(variant, dict(counts))
