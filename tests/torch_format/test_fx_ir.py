"""`serialize` and `FXIRWrapper`."""

import json
import math

import numpy
import pytest
import torch

from kit import python
from nodegen.fx import FXIRWrapper, serialize
from nodegen.graph import Constant, GraphError, Module


class Inner(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.full((2,), 3.0))

    def forward(self, x):
        return x * self.weight


class Outer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.inner, self.linear = Inner(), torch.nn.Linear(2, 2)
        self.tied = self.linear.bias

    def forward(self, x):
        return self.linear(self.inner(x)[..., :2] + self.tied).clamp(max=math.inf)


def through_json(graph):
    fx_ir, constants = serialize(graph)
    return json.loads(json.dumps(fx_ir, allow_nan=False)), constants


@pytest.mark.parametrize(
    "trace",
    [torch.fx.symbolic_trace, lambda m: torch.export.export(m, (torch.ones(1, 2),))],
)
def test_aliases_and_storage(trace):
    module = Module()
    module.create_placeholder(
        "inner.weight",
        FXIRWrapper({"nodes": [{"name": "p", "op_code": "placeholder"}]}, {})
        .storage("p")
        .type,
    )
    view = FXIRWrapper(*through_json(trace(Outer())), module=module, name="outer")
    x, weight = view.node("mul")["args"]
    assert (view.input_node_name(x), view.input_node_name(weight)) == (
        "x",
        "inner.weight",
    )
    assert (
        view.constant(weight["name"]).tolist() == [3, 3]
        and view.constant("x") is view.constant_name("mul") is None
    )
    assert view.constant_exists("linear.weight") and view.weights["linear.weight"][
        "shape"
    ] == [2, 2]
    constant = view.storage(weight["name"])
    assert (
        isinstance(constant, Constant)
        and view.weight_name(constant.name) == "inner.weight" != constant.name
    )
    assert (
        view.storage("tied") is view.storage("linear.bias")
        and view.storage("x") in module.placeholders
    )
    assert (
        view.parent is module
        and view.destination_buffer(view.node("add"))["name"] == "linear"
    )
    assert view.destination_buffer(view.node("clamp")) is view.node("clamp")


def test_a_submodule_from_disk_without_torch(tmp_path):
    class KeepsInner(torch.fx.Tracer):
        def is_leaf_module(self, module, name):
            return True

    outer = Outer()
    outer.inner = torch.fx.symbolic_trace(outer.inner)
    fx_ir, constants = through_json(
        torch.fx.GraphModule(outer, KeepsInner().trace(outer))
    )
    (tmp_path / "ir.json").write_text(json.dumps(fx_ir))
    numpy.savez(tmp_path / "weights.npz", **constants)
    code = """
import json, sys, numpy
sys.modules["torch"] = None
from nodegen import fx
view = fx.FXIRWrapper(json.load(open("ir.json")), numpy.load("weights.npz"), "inner")
print(view.constant_name("weight"), view.storage("weight").payload)
fx.load("x.pt2")"""
    done = python("-c", code, cwd=tmp_path)
    assert done.stdout == "inner.weight [3. 3.]\n" and "`torch` extra" in done.stderr


def test_errors_name_what_is_wrong():
    nodes = [
        {"name": "buffer"},
        {
            "name": "op",
            "kwargs": {"out_memref": {"alloc": {"is_node": True, "name": "buffer"}}},
        },
    ]
    view = FXIRWrapper({"nodes": nodes}, {})
    assert (
        view.destination_buffer(nodes[1]) is nodes[0]
        and view.input_node_name(None, optional=True) == ""
    )
    for job, expected in (
        (
            lambda: FXIRWrapper({"nodes": nodes * 2}, {}),
            "two nodes are called 'buffer'",
        ),
        (lambda: FXIRWrapper({"nodes": []}, {}, "sub"), "no submodule 'sub'"),
        (lambda: view.node("bufer"), "no node 'bufer'; did you mean 'buffer'"),
        (lambda: view.storage("op"), "no placeholder or constant 'op'"),
        (lambda: view.input_node_name(None), "required input is missing"),
        (lambda: view.input_node_name(3), "3 is not a reference"),
        (lambda: view.destination_buffer(nodes[0]), "'buffer' has 0 users"),
    ):
        with pytest.raises(GraphError, match=expected):
            job()
