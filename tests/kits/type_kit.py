"""Holds derived types against the values that a model really has."""

import numpy
import onnx
import onnxruntime
from onnx import helper

from nodegen.graph import OptionalType, SaveNode, SequenceType, helpers
from nodegen.onnx import load


def bare(model):
    """A copy that declares the types of its inputs only."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    del copy.graph.value_info[:]
    for output in copy.graph.output:
        output.ClearField("type")
    return copy


def computed(module):
    """The main function's values by name, those of Constant nodes aside."""
    return {
        value.name: value
        for node in module.main
        if node.definition.role != "constant" and not isinstance(node, SaveNode)
        for value in node.results
        if value is not None
    }


def watcher(model):
    """A function from feeds to every value that onnxruntime computes, by name."""
    model = bare(model)
    names = [name for node in model.graph.node for name in node.output if name]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    levels = onnxruntime.GraphOptimizationLevel
    options.graph_optimization_level = levels.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda feeds: dict(zip(names, session.run(None, feeds), strict=True))


def sizes_in(model, feeds):
    """The size that the feeds give each name in the inputs' dims."""
    return {
        dim.dim_param: feeds[info.name].shape[axis]
        for info in model.graph.input
        for axis, dim in enumerate(info.type.tensor_type.shape.dim)
        if dim.dim_param
    }


def evaluated(dim, sizes):
    """Raises NameError for a name that no input has."""
    if not isinstance(dim, str):
        return dim
    if dim in sizes:
        return sizes[dim]
    return eval(dim, {"__builtins__": {"min": min, "max": max}}, sizes)


def _agree(claims, facts, sizes):
    if len(claims) != len(facts):
        return False
    pairs = zip(claims, facts, strict=True)
    return all(evaluated(claim, sizes) in (None, fact) for claim, fact in pairs)


def _kind_name(array):
    if array.dtype.kind in "OUS":
        return "string"
    return array.dtype.name


def fits(type, data, sizes):
    """Whether nothing in `type` contradicts `data`."""
    if isinstance(type, OptionalType):
        return data is None or fits(type.element, data, sizes)
    if isinstance(type, SequenceType):
        return isinstance(data, list) and all(
            fits(type.element, item, sizes) for item in data
        )
    if type.elem_kind is None and type.dims is None:
        return True
    if not isinstance(data, numpy.ndarray):
        return False
    if type.elem_kind is not None and type.elem_kind.value != _kind_name(data):
        return False
    return type.dims is None or _agree(type.dims, data.shape, sizes)


def wrong_claims(values, found, sizes):
    """A line for each value whose type or content is not that of its data in `found`."""
    lines = []
    for name, data in found.items():
        if name not in values:
            continue
        value, content = values[name], helpers.shape_value(values[name])
        if not fits(value.type, data, sizes):
            shape = getattr(data, "shape", data)
            lines.append(f"{name} is {value.type}, but has {shape} at {sizes}")
        elif content is not None and not _agree(content, data.ravel(), sizes):
            lines.append(f"{name} holds {content}, but has {data} at {sizes}")
    return lines


def is_known(type):
    """Whether it has its element kind and every dim."""
    if isinstance(type, SequenceType | OptionalType):
        return is_known(type.element)
    return None not in (type.elem_kind, type.dims) and None not in type.dims


def single(op, inputs, outputs=1, opset=21, **attributes):
    """A model of one node. An input is None, a constant array or the dims of floats."""
    graph = helper.make_graph([], op, [], [])
    names = ["" if item is None else f"x{i}" for i, item in enumerate(inputs)]
    for name, item in zip(names, inputs, strict=True):
        if isinstance(item, numpy.ndarray):
            graph.initializer.append(onnx.numpy_helper.from_array(item, name))
        elif item is not None:
            graph.input.append(helper.make_tensor_value_info(name, 1, item))
    results = [f"y{index}" for index in range(outputs)]
    graph.node.append(helper.make_node(op, names, results, **attributes))
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in results)
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def with_sizes(model, sizes):
    """A copy whose inputs have these numbers in place of names."""
    copy = bare(model)
    for info in copy.graph.input:
        for dim in info.type.tensor_type.shape.dim:
            if dim.dim_param in sizes:
                dim.dim_value = sizes[dim.dim_param]
    return copy


def feeds_for(model, sizes):
    """Ones for each input."""
    return {
        info.name: numpy.ones(
            [dim.dim_value for dim in info.type.tensor_type.shape.dim],
            helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type),
        )
        for info in with_sizes(model, sizes).graph.input
    }


def assert_all_known(model, all_sizes):
    """From its inputs' types alone, every dim is known, and right at each of these sizes."""
    module, watch = load(bare(model)), watcher(model)
    module.main.verify()
    values = computed(module)
    # The elements of a sequence need not share their dims.
    tensors = [v for v in values.values() if not isinstance(v.type, SequenceType)]
    unknown = [value.name for value in tensors if not is_known(value.type)]
    assert not unknown, unknown
    for sizes in all_sizes:
        found = watch(feeds_for(model, sizes))
        assert values.keys() <= found.keys()
        assert not wrong_claims(values, found, sizes)
    return values
