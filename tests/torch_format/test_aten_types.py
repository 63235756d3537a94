"""What PyTorch's fake tensors say of one node is true at every size."""

import itertools
import logging

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from kit import floats
from nodegen import fx
from nodegen.graph import Module, OpaqueNode, VerificationError
from nodegen.graph.helpers import shape_value, tensor, unknown
from nodegen_ops import aten

END = 2**63 - 1
SIZES = (0, 1, 2, 3, 4, 7, 12, 41)


def function_of(build, *dims):
    """A function that saves what `build` makes of float inputs with these dims."""
    function = Module().create_function("main")
    inputs = [function.create_input(f"x{i}", floats(*d)) for i, d in enumerate(dims)]
    function.create_save("y", function.add(build(*inputs)).results[0])
    return function


def sliced(start, end, step=1):
    return lambda x: aten.SliceTensorNode(x, dim=0, start=start, end=end, step=step)


def viewed(*size):
    return lambda x: aten.ViewNode(x, size=size)


def pooled(kernel, stride):
    options = {"padding": [1, 1], "ceil_mode": True}
    return lambda x: aten.MaxPool2dNode(
        x, kernel_size=[kernel] * 2, stride=[stride] * 2, **options
    )


def scaled(*factors):
    return lambda x: aten.UpsampleNearest2dVecNode(x, scale_factors=factors)


def convolved(x, weight):
    return aten.Conv2dNode(x, weight, stride=[2, 2], padding=[1, 1])


CASES = [
    (aten.AddTensorNode, [("a", 3), ("a", 1)], "[a, 3]"),
    (aten.AddTensorNode, [("a", 3), ("b", 3)], "[?, 3]"),
    (aten.AddTensorNode, [("a",), (7,)], "[7]"),
    (aten.MatmulNode, [("a", "b"), ("c", 2)], "[a, 2]"),
    (aten.MatmulNode, [("a", 2, 3), ("b", 3, 4)], "[?, 2, 4]"),
    (lambda *xs: aten.CatNode(xs), [("a", 3), ("b", 3)], "[a + b, 3]"),
    (lambda x: aten.SqueezeDimNode(x, dim=0), [("a", 3)], "[*]"),
    (sliced(1, END), [("a",)], "[max(a - 1, 0)]"),
    (sliced(0, 5000), [("a",)], "[min(a, 5000)]"),
    (sliced(0, 1), [("a",)], "[min(a, 1)]"),
    (sliced(2, 9), [("a",)], "[min(max(a - 2, 0), 7)]"),
    (sliced(-3, 40, 2), [("a",)], "[?]"),
    (viewed(-1, 7), [("a",)], "[a//7, 7]"),
    (viewed(-1, 3), [("a", "b", 6)], "[2*a*b, 3]"),
    (viewed(3, 4), [("a",)], "[3, 4]"),
    (convolved, [("a", "b", "c", 5), (4, 3, 3, 3)], "[a, 4, (c + 1)//2, 3]"),
    (pooled(3, 2), [(1, 1, "a", 4)], "[1, 1, a//2 + 1, 3]"),
    (pooled(2, 3), [(1, 1, "a", 4)], "[1, 1, ?, 2]"),
    (scaled(2.0, 0.3), [(1, 1, "a", "b")], "[1, 1, 2*a, ?]"),
]


@pytest.mark.parametrize(("build", "dims", "expected"), CASES)
def test_a_type_holds_wherever_the_node_runs(build, dims, expected):
    function = function_of(build, *dims)
    type = function.outputs[0].type
    assert str(type) == f"float32{expected}"
    function.verify()
    model, runs = fx.to_graph_module(function), 0
    names = sorted({dim for shape in dims for dim in shape if isinstance(dim, str)})
    for values in itertools.product(SIZES, repeat=len(names)):
        sizes = dict(zip(names, values, strict=True))
        feeds = [torch.ones([sizes.get(d, d) for d in shape]) for shape in dims]
        try:
            [y] = model.forward(*feeds)
        except RuntimeError:
            continue
        runs += 1
        for dim, size in zip(type.dims or (), y.shape, strict=False):
            assert dim is None or eval(str(dim), {}, sizes) == size, sizes
    assert runs


def test_expressions_pass_through_and_simplify():
    function = function_of(lambda x: aten.CatNode([x, x]), ("n",))
    doubled = function.saves[0].input
    assert aten.ViewNode(doubled, size=[-1, 2]).result.dims == ("n", 2)
    assert sliced(0, END, 4)(doubled).result.dims == ("(n + 1)//2",)


def test_dims_without_an_expression():
    function = function_of(viewed(-1, 2, 3), ("batch size", 6))
    assert function.outputs[0].type.dims == ("batch size", 2, 3)
    function = function_of(aten.AddTensorNode, (None, "?"), (None, "?"))
    assert function.outputs[0].type.dims == (None, None)
    function = function_of(aten.NonzeroNode, (4, 3))
    assert function.outputs[0].type == tensor("int64", [None, 2])


def test_sizes_are_followed_as_numbers():
    function = function_of(aten.ReluNode, ("b", "s", 6))
    [x] = function.inputs
    s = aten.SymSizeIntNode(x, dim=1).result
    assert shape_value(aten.SymNumelNode(x).result) == ("6*b*s",)
    assert aten.ViewNode(x, size=[-1, s, 2]).result.dims == ("3*b", "s", 2)
    assert aten.ArangeNode(end=s).result.type == tensor("int64", ["s"])
    stride = aten.SymStrideIntNode(x, dim=0).result
    assert shape_value(stride) is None
    assert aten.ViewNode(x, size=[stride, -1]).result.dims == (None, None)


def test_a_number_promotes_unlike_a_tensor():
    module = Module()
    x = module.create_placeholder("x", tensor("int32", [3]))
    number = module.create_constant("number", 0.5)
    held = module.create_placeholder("held", number.type)
    assert aten.MulTensorNode(x, number).result.type == floats(3)
    assert aten.MulTensorNode(x, held).result.type == tensor("float64", [3])


@pytest.mark.parametrize("rows", [2, "n"])
def test_a_misfit_is_reported(rows):
    function = function_of(aten.AddTensorNode, (rows, 3), (rows, 4))
    assert function.outputs[0].type.dims is None
    with pytest.raises(VerificationError, match="cannot be derived"):
        function.verify()


def test_what_may_fit_is_no_misfit():
    function_of(lambda x: aten.SelectIntNode(x, dim=0, index=2**40), ("n",)).verify()
    strided = {"size": [9], "stride": [2]}
    function_of(lambda x: aten.AsStridedNode(x, **strided), (3,)).verify()
    function = function_of(aten.AddTensorNode, (2, 3), (2, 4))
    function.inputs[1].result.set_type_unsafe(unknown())
    function.verify()


def test_an_operator_that_takes_too_many_steps_is_given_up(monkeypatch):
    monkeypatch.setattr("nodegen.fx._infer_fake._MOST_STEPS", 20)
    function = function_of(aten.MatmulNode, ("n", "m", 13), (13, 17))
    assert function.outputs[0].type == unknown()
    function.verify()


def test_reading_a_type_calls_no_python_function(tmp_path):
    module = fx.load(torch.export.export(torch.nn.ReLU(), (torch.ones(2),)))
    call = OpaqueNode(
        "os.mkdir",
        domain="python",
        attributes={"path": str(tmp_path / "made")},
        result_types=[unknown()],
    )
    assert module.main.add(call).results[0].type == unknown()
    assert not (tmp_path / "made").exists()


def test_nothing_is_left_behind(capfd, caplog, recwarn):
    state, cached = torch.get_rng_state(), len(FakeTensorMode.cache)
    with caplog.at_level(logging.WARNING), torch.autocast("cpu"):
        noise = function_of(lambda x: aten.DropoutNode(x, p=0.25, train=True), ("q", 9))
        product = function_of(aten.MmNode, ("q", 9), ("r", 11))
        assert noise.outputs[0].type == floats("q", 9)
        assert product.outputs[0].type == floats("q", 11)
        assert torch.is_autocast_enabled("cpu")
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.is_grad_enabled()
    assert len(FakeTensorMode.cache) == cached
    assert capfd.readouterr() == ("", "")
    assert not caplog.records
    assert not recwarn.list
