"""What users stored in format 1 keeps working. Never regenerate these fixtures."""

import importlib

import onnx as reference
import pytest

from kit import ROOT, assert_lossless, assert_round_trips, model_of, opaque_nodes
from nodegen import onnx
from nodegen.passes import apply_rules, lower

STORED = ROOT / "tests/fixtures/format_1"


@pytest.fixture(autouse=True)
def _importable(monkeypatch):
    monkeypatch.syspath_prepend(STORED)


def test_a_generated_package_and_a_saved_model():
    ops = importlib.import_module("old_ops")
    for row in ops.NODE_DEFS.values():
        if row.serialize:
            assert_round_trips(row, [ops])
    module = assert_lossless(reference.load(STORED / "model.onnx"), [ops])
    assert not opaque_nodes(module) and module.main.node("pool").values.scale == 0.25
    assert (
        len(module.main.node("zip").right) == 2
        and module.main.node("scale").by * 3 == 1
    )


def test_compiled_rules_and_expansions():
    constants = "w = Constant <value = float[2, 2] {1, 2, 3, 4}> ()  b = Constant <value = float[2] {5, 6}> ()"
    module = onnx.load(model_of(f"{constants}  m = MatMul(x, w)  y = Add(m, b)"))
    onnx.infer_types(module)
    assert (
        apply_rules(module.main, importlib.import_module("old_rules").RULES).count == 1
    )
    assert len(lower(module.main)) == 1
