"""An operator calls its node's `torch` kernel, on the tensors' own device."""

import importlib
import sys

import numpy
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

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
  Ends:
    inputs: {Parts: {variadic: true, optional: true}}
    results:
      Both: {variadic: true, type: "[parts[0].type, parts[-1].type]"}
    reference: parts[0], parts[-1]
    expand: "[onnx.Identity(parts[0]), onnx.Identity(parts[-1])]"
    kernels: {torch: .fast.ends}
  Flat: {extends: Unary, kernels: {torch: torch.flatten}}
"""
KERNELS = """
import torch

calls = []

def leaky(x, *, alpha):
    calls.append((x.device.type, x.is_contiguous()))
    return torch.nn.functional.leaky_relu(x, alpha)

def ends(parts):
    return [parts[0], parts[-1]]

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


def test_a_mode_sees_the_operator_and_its_backward(package):
    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            seen.append(operator.name())
            return operator(*args, **kwargs or {})

    leaky, seen = fx.register(package).leaky, []
    x, grad = torch.tensor([-2.0, 3.0], requires_grad=True), torch.ones(2)
    with Watch():
        [gradient] = torch.autograd.grad(leaky(x), x, grad)
    assert seen == ["devices::leaky", "devices::_leaky_backward"]
    assert gradient.tolist() == [0.5, 1]


def test_a_lazily_negated_input_is_resolved(package):
    x = torch.tensor([2j, -3j]).conj().imag
    assert x.is_neg() and fx.register(package).leaky(x).tolist() == [-1, 3]


def test_the_compiler_does_not_trace_a_call_that_it_left_out(package):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    @torch.compiler.disable(recursive=False)
    def step(x):
        torch.ops.devices.leaky(x).backward(torch.ones(2))

    fx.register(package)
    x = torch.tensor([-2.0, 3.0], requires_grad=True)
    torch.compile(lambda x: step(x), backend=backend)(x)
    assert x.grad.tolist() == [0.5, 1] and not graphs


def test_a_list_with_none_has_gradients(package):
    a, b = (torch.ones(size, requires_grad=True) for size in (1, 2))
    both = fx.register(package).ends([a, None, b])
    assert isinstance(both, list)
    (2 * both[0].sum() + 3 * both[1].sum()).backward()
    assert a.grad.tolist() == [2] and b.grad.tolist() == [3, 3]


def test_functorch_maps_it_and_refuses_to_differentiate_it(package):
    leaky, x = fx.register(package).leaky, torch.tensor([-2.0, 3.0], requires_grad=True)
    torch.vmap(leaky)(x).sum().backward()
    assert x.grad.tolist() == [0.5, 1]
    with pytest.raises(RuntimeError, match="functorch"):
        torch.func.grad(leaky)(x[0])
    with pytest.raises(GraphError, match="forward mode"):
        torch.func.jvp(leaky, (x.detach(),), (torch.ones(2),))
