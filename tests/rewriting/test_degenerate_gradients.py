"""Each shipped derivative against PyTorch at zeros, ties, extremes and empty dims."""

import numpy
import pytest
import torch

from degenerate_cases import CASES
from degenerate_kit import SIZES, VALUES, Case, assert_same_where_finite, session
from kit import floats, start
from nodegen import onnx
from nodegen.execute import run
from nodegen.graph import ElemKind, TensorType
from nodegen.passes import differentiate
from nodegen_ops import onnx as ops

NAMED = {letter: letter for letter in SIZES}
ORDINARY = [0.3, 0.8, 1.1, 1.7, 2.3]

# Here onnxruntime's own result overflows, and PyTorch's may not.
OVERFLOWS = {("LRN", "huge"), ("LRN", "masked"), ("ReduceL2", "huge")}

# The dims in which onnxruntime or PyTorch needs at least one element, by their letters.
NEVER_EMPTY = {
    "AveragePool": "chw",
    "BatchNormalization": "c",
    "Conv": "chwm",
    "ConvTranspose": "hw",
    "GatherElements": "nc",
    "GlobalAveragePool": "ch",
    "GlobalLpPool": "ch",
    "GlobalMaxPool": "chw",
    "GroupNormalization": "nh",
    "InstanceNormalization": "c",
    "LayerNormalization": "ch",
    "LpPool": "ch",
    "MaxPool": "chw",
    "RMSNormalization": "h",
    "Resize": "chw",
    "TopK": "nc",
}


def empty_points(case):
    points = []
    for letter in case.letters:
        if letter in NEVER_EMPTY.get(case.op, ""):
            continue
        sizes = {**SIZES, letter: 0}
        try:
            points.append((sizes, case.point(sizes, ORDINARY)))
        except (IndexError, RuntimeError):
            # There is no maximum or first element of nothing.
            assert case.op in ("ReduceMax", "ReduceMin", "Gather", "Pad")
    return points


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:std_mean")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.op)
def test_awkward_points(case):
    named = session(case.gradient(NAMED))
    for name, values in VALUES.items():
        if (case.op, name) not in OVERFLOWS:
            assert_same_where_finite(named, case.point(SIZES, values), name)
    steep = case.point(SIZES, VALUES["ties"], is_steep=True)
    assert_same_where_finite(named, steep, "steep")

    points = empty_points(case)
    if not points:
        return
    unknown = session(case.gradient(dict.fromkeys(SIZES), hides_rank=True))
    for sizes, point in points:
        assert_same_where_finite(named, point, str(sizes))
        assert_same_where_finite(unknown, point, str(sizes))
    sizes, point = points[0]
    assert_same_where_finite(session(case.gradient(sizes)), point, str(sizes))


def test_every_derivative_has_a_case():
    tables = ops.AddNode.definition.dialect.derivatives
    flowing = {
        ops.NODE_DEFS[kind].name
        for kind, table in tables.items()
        if any(code for code, _ in table.values())
    }
    assert flowing == {case.op for case in CASES}


def test_every_order_of_an_input_and_its_bounds():
    case = Case("Clip", [".", ".", "."], torch.clamp)
    gradient = session(case.gradient(SIZES))
    for numbers in numpy.ndindex(3, 3, 3):
        tensors = [torch.tensor(float(n), requires_grad=True) for n in numbers]
        feeds = {f"x{i}": t.detach().numpy() for i, t in enumerate(tensors)}
        feeds["seed"] = numpy.ones((), "float32")
        wanted = torch.autograd.grad(torch.clamp(*tensors), tensors)
        assert gradient.run(None, feeds)[2:] == [w.item() for w in wanted], numbers


@pytest.mark.parametrize("name", ["?", "", "None", "-1"])
@pytest.mark.parametrize("sizes", [(1, 3), (3, 1)])
def test_dims_whose_name_means_any_size_may_differ(name, sizes):
    module, f, x = start(floats(name))
    other = f.create_input("other", floats(name))
    f.create_save("y", f.add(ops.MulNode(x, other)))
    onnx.infer_types(module)
    feeds = {
        "x": numpy.ones(sizes[0], "float32"),
        "other": numpy.ones(sizes[1], "float32"),
    }
    found = run(differentiate(f, "y", ["x", "other"]), feeds)
    assert found["grad_x"].tolist() == [sizes[1]] * sizes[0]
    assert found["grad_other"].tolist() == [sizes[0]] * sizes[1]


@pytest.mark.parametrize("cls", [ops.LpNormalizationNode, ops.ReduceL2Node])
def test_a_zero_norm_in_float16(cls):
    _, f, x = start(TensorType(ElemKind.FLOAT16, (2,)))
    f.create_save("y", f.add(cls(x)))
    found = run(differentiate(f, "y", ["x"]), {"x": numpy.zeros(2, "float16")})
    assert found["grad_x"].tolist() == [0, 0]


def test_elements_that_are_read_twice_in_float16():
    module, f, x = start(TensorType(ElemKind.FLOAT16, ("n",)))
    picked = ops.GatherNode(x, module.create_constant("twice", numpy.int64([0, 0, 1])))
    scales = module.create_constant("scales", numpy.float32([2]))
    f.create_save("y", f.add(ops.ResizeNode(f.add(picked), None, scales)))
    found = run(differentiate(f, "y", ["x"]), {"x": numpy.ones(3, "float16")})
    assert found["grad_x"].dtype == "float16"
    assert found["grad_x"].tolist() == [4, 2, 0]
