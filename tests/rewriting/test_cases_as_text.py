"""An enum case or an element kind equals its name, wherever an expression compares them."""

import json

import numpy
import pytest

from kit import ROOT, python, start
from nodegen.execute import run
from nodegen.graph import ElemKind, TensorType, VerificationError
from nodegen.passes import apply_rules, differentiate, lower
from nodegen_ops import onnx as ops

# Each holds for a float32 input with Act.LEAKY_RELU, and for no other in the test.
CONDITIONS = [
    'act == "LeakyRelu"',
    '"LEAKY_RELU" == self.act',
    'not act != "LeakyRelu"',
    'act in ("LeakyRelu",)',
    'act in {"LEAKY_RELU"}',
    'act not in ["Off"]',
    "act == label",
    '{"LeakyRelu": True, "Off": False}[act]',
    'mode == "Max"',
    'x.elem_kind == "float32"',
    '"int8" != x.type.elem_kind',
    'x.elem_kind in {"float16", "float32"}',
    'x.elem_kind not in ("int8", ElemKind.INT16)',
    '"float32" in [v.elem_kind for v in (x,)]',
    'any(x.elem_kind == name for name in ("float16", "float32"))',
    'x.elem_kind in "float16 float32".split()',
    'to == "float32"',
    'x.elem_kind == to == "float32"',
    '(to, act) == ("float32", "LeakyRelu")',
    '{"float32": True}.get(x.elem_kind, False)',
    'text == "float32"',
    '"int8" not in text',
]


def test_conditions(build):
    members = {"Act": "Act", "To": "elem_kind", "Text": "str", "Label": "str"}
    base = {"inputs": ["X"], "members": members, "modes": ["Max", "Min"]}
    nodes = {"Base": {"abstract": True, **base}}
    for index, condition in enumerate(CONDITIONS):
        nodes[f"N{index}"] = {"extends": "Base", "verify": [condition]}
    own = build(json.dumps({"enums": {"Act": ["Off", "LeakyRelu"]}, "nodes": nodes}))

    def holds(cls, kind, act, mode):
        _, f, x = start(TensorType(kind, (2,)))
        node = cls(x, mode=mode, act=act, to=kind, text=kind.value, label="LeakyRelu")
        try:
            f.add(node).verify()
        except VerificationError:
            return False
        return True

    for index, condition in enumerate(CONDITIONS):
        cls = getattr(own, f"N{index}Node")
        assert holds(cls, ElemKind.FLOAT32, own.Act.LEAKY_RELU, cls.Mode.MAX), condition
        assert not holds(cls, ElemKind.INT8, own.Act.OFF, cls.Mode.MIN), condition


GATE = """
dialect: {uses: [onnx]}
enums: {Act: [Off, Relu]}
nodes:
  Gate:
    inputs: [X]
    members: {Act: Act}
    results:
      Y: x.type if act != "Off" and x.elem_kind == "float32" else with_dims(x, None)
    expand: onnx.Relu(x) if act == "Relu" else onnx.Identity(x)
    derivative:
      X: onnx.Sin(grad) if act in ("Relu",) else onnx.Cos(grad)
rules:
  Open:
    match: Gate(x, act=chosen)
    where: [chosen == "Relu", x.elem_kind == "float32"]
    replace: onnx.Relu(x)
"""


@pytest.mark.parametrize("case", ["Relu", "Off"])
def test_types_expansions_derivatives_and_rules(build, case):
    own, is_on = build(GATE), case == "Relu"

    def graph():
        _, f, x = start()
        gate = f.add(own.GateNode(x, act=own.Act(case), name="gate"))
        f.create_save("y", gate)
        return f, x

    def has(function, cls):
        return any(isinstance(node, cls) for node in function)

    f, x = graph()
    assert (f.node("gate").y.type == x.type) == is_on
    assert apply_rules(f, own.RULES).count == is_on
    f, _ = graph()
    lower(f)
    assert has(f, ops.ReluNode) == is_on
    f, x = graph()
    assert has(differentiate(f, "y", ["x"]), ops.SinNode) == is_on


@pytest.mark.parametrize(("case", "factor"), [("Relu", 1), ("Off", 0)])
def test_a_reference_reads_a_case_through_self(build, case, factor):
    node = {"inputs": ["X"], "members": {"Act": "Act"}, "results": {"Y": "x.type"}}
    node["reference"] = 'x * (self.act == "Relu")'
    own = build(json.dumps({"enums": {"Act": ["Off", "Relu"]}, "nodes": {"N": node}}))
    _, f, x = start()
    f.create_save("y", f.add(own.NNode(x, act=own.Act(case))))
    assert run(f, {"x": numpy.ones(4, "float32")})["y"].tolist() == [factor] * 4


def test_mypy_accepts_such_comparisons(build):
    members = {"Act": "Act", "To": "elem_kind", "Text": "str", "Label": "str"}
    node = {"inputs": ["X"], "members": members, "modes": ["Max", "Min"]}
    nodes = {"N": node | {"verify": CONDITIONS}}
    reference = f"x * all([{', '.join(CONDITIONS[:9])}, self.mode in ('Max',)])"
    nodes["R"] = node | {"results": {"Y": "x.type"}, "reference": reference}
    checked = json.dumps({"enums": {"Act": ["Off", "LeakyRelu"]}, "nodes": nodes})
    folders = [build(text).__path__[0] for text in (checked, GATE)]
    cache = ROOT / ".mypy_cache"
    python(
        "-m", "mypy", "--strict", "--cache-dir", cache, *folders, cwd=ROOT, check=True
    )


def test_an_element_kind_equals_its_name_in_any_code():
    assert ElemKind.FLOAT32 == "float32"
    assert ElemKind.FLOAT32 != "float16"
    assert {"int8": 1}[ElemKind.INT8] == 1
