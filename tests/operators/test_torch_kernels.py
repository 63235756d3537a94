"""An operator calls its node's `torch` kernel, on the tensors' own device."""

import importlib
import sys

import numpy
import pytest
import torch

from nodegen import Builder, fx
from nodegen.execute import run
from nodegen.graph import ElemKind, GraphError, Module, TensorType

DEFS = """
dialect: {name: devices, domain: com.example.devices, uses: [onnx]}
nodes:
  Unary: {abstract: true, inputs: [X], results: {Y: x.type}, reference: x}
  Leaky:
    extends: Unary
    members: {Alpha: {type: float, default: 0.5}}
    reference: numpy.where(x > 0, x, alpha * x)
    derivative:
      X: onnx.Where(onnx.Greater(x, 0), grad, onnx.Mul(grad, alpha))
    kernels: {torch: .fast.leaky}
  Same: {extends: Unary, derivative: {X: grad}, kernels: {torch: .fast.same}}
  Flat: {extends: Unary, kernels: {torch: torch.flatten}}
"""
KERNELS = """
import torch

calls = []

def leaky(x, *, alpha):
    calls.append((x.device.type, x.is_contiguous()))
    return torch.nn.functional.leaky_relu(x, alpha)

def same(x):
    return x
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("devices")
    (folder / "nodes.yaml").write_text(DEFS)
    (folder / "fast.py").write_text(KERNELS)
    Builder().load(folder).write(folder / "devices_ops")
    sys.path.insert(0, str(folder))
    yield importlib.import_module("devices_ops")
    sys.path.remove(str(folder))


@pytest.fixture
def calls(package):
    calls = importlib.import_module("devices_ops.helpers.fast").calls
    calls.clear()
    return calls


def test_nothing_leaves_the_device(package, calls):
    """A meta tensor has no data, so any copy to the CPU would raise."""
    fx.register(package)
    x, keys = torch.empty(2, 3, device="meta"), torch.DispatchKeySet(
        torch.DispatchKey.CPU
    )
    y = torch.ops.devices.leaky.default.redispatch(keys, x.t())
    backward = torch.ops.devices._leaky_backward.default
    [gradient] = backward.redispatch(keys, [x], [None], [x], [], [True])
    assert y.is_meta and gradient.is_meta and calls == [("meta", True)]


@pytest.mark.parametrize(
    "compiles", [False, pytest.param(True, marks=pytest.mark.slow)]
)
def test_it_trains(package, calls, compiles):
    leaky = fx.register(package).leaky
    if compiles:
        leaky = torch.compile(leaky, backend="aot_eager", fullgraph=True)
    x = torch.tensor([-2.0, 3.0], requires_grad=True)
    y = leaky(x, alpha=0.25)
    y.sum().backward()
    assert y.tolist() == [-0.5, 3] and x.grad.tolist() == [0.25, 1] and len(calls) == 1


def test_a_second_derivative_is_refused(package):
    leaky, x = fx.register(package).leaky, torch.tensor([-2.0, 3.0], requires_grad=True)
    [first] = torch.autograd.grad(leaky(x).square().sum(), x, create_graph=True)
    with pytest.raises(GraphError, match="no second derivative"):
        first.sum().backward()


def test_it_exports(package, calls):
    class Model(torch.nn.Module):
        def forward(self, x):
            return ops.leaky(x)

    ops, x = fx.register(package), torch.tensor([-2.0, 3.0])
    program = torch.export.export(Model(), (x,))
    assert not calls and program.module()(x).tolist() == [-1, 3] and calls


def test_results_are_checked_and_share_no_memory(package):
    ops, x = fx.register(package), torch.ones(2, 3, requires_grad=True)
    y, grad = ops.same(x), torch.ones(2, 3)
    [gradient] = torch.autograd.grad(y, x, grad)
    assert y.data_ptr() != x.data_ptr() and gradient.data_ptr() != grad.data_ptr()
    with pytest.raises(GraphError, match=r"torch kernel of Flat.* gave float32\[6\]"):
        ops.flat(x)


def test_a_run_keeps_to_the_reference(package, calls):
    function = Module().create_function("main")
    x = function.create_input("x", TensorType(ElemKind.FLOAT32, (1,)))
    function.create_save("y", function.add(package.LeakyNode(x)))
    assert run(function, {"x": numpy.float32([-2])})["y"] == -1 and not calls
