"""`diff` on MiniLM, whose six layers are alike."""

import importlib
import random

import onnx as reference
import pytest

from kit import ROOT
from nodegen import Builder, onnx
from nodegen._diff import changes, report_lines
from nodegen.passes import apply_rules
from real_models import minilm

pytestmark = pytest.mark.models


def diff(module):
    return list(report_lines(changes(onnx.load(minilm()).main, module.main)))


def test_new_names_and_one_edit():
    model = reference.load(minilm())
    graph = model.graph
    names = {info.name: info.name for info in (*graph.input, *graph.output)}

    def renamed(name):
        return names.setdefault(name, f"v{len(names)}")

    for tensor in graph.initializer:
        tensor.name = renamed(tensor.name)
    for node in graph.node:
        node.name = ""
        node.input[:] = list(map(renamed, node.input))
        node.output[:] = list(map(renamed, node.output))
    softmax = next(node for node in graph.node if node.op_type == "Softmax")
    softmax.name = "first"
    rng = random.Random(0)
    graph.node.sort(key=lambda node: rng.random())
    assert diff(onnx.load(model)) == []
    next(node for node in graph.node if node.name).attribute[0].i = 2
    [line] = diff(onnx.load(model))
    assert line.endswith("layer.0/attention/self/Softmax_output_0: axis: 3 -> 2")


def test_a_fusion(tmp_path, monkeypatch):
    Builder().load(ROOT / "examples/fuse_linear/defs").write(tmp_path / "diffed_ops")
    monkeypatch.syspath_prepend(tmp_path)
    module = onnx.load(minilm())
    apply_rules(module.main, importlib.import_module("diffed_ops").RULES)
    assert diff(module) == ["36 MatMul, 36 Add removed; 36 Dense added"]
