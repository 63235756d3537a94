"""`nodegen test` holds numpy and torch kernels to the reference."""

import re

import pytest

from kit import cli

DEFS = """
dialect: {name: acme}
nodes:
  Base:
    abstract: true
    inputs:
      X: {elem_kinds: [float32, float64], type_var: T}
      More: {elem_kinds: [float32, float64], type_var: T, variadic: true}
    members: {Gain: {type: float, default: 2}}
    results: {Y: x.type, Count: "tensor('int64', [])"}
    reference: gain * x, len(more)
    examples: [{x: "float32[3] = [1, 1, 1]", more: ["float32[] = 0"], gain: 2}]
"""
KERNELS = """
import ctypes
import numpy

def right(x, more, *, gain):
    return gain * x, numpy.array(len(more))

def tail(x, more, *, gain):
    y = numpy.array(gain * x)
    y.flat[64:] = 0
    return y, numpy.array(len(more))

def narrow(x, more, *, gain):
    return right(x, more, gain=gain * 1.1 if x.dtype == "float32" else gain)

def in_place(x, more, *, gain):
    x *= gain
    return x, numpy.array(len(more))

def wide(x, more, *, gain):
    return right(x.astype("float64"), more, gain=gain)

def flat(x, more, *, gain):
    return right(x.ravel(), more, gain=gain)

def lone(x, more, *, gain):
    return gain * x

def raising(x, more, *, gain):
    x.max()
    return right(x, more, gain=gain)

def crashing(x, more, *, gain):
    if x.size > 1 and x.all():
        ctypes.string_at(0)
    return right(x, more, gain=gain)

def on_torch(x, more, *, gain):
    return x.mul(gain), x.new_tensor(len(more)).long()

def on_torch_in_place(x, more, *, gain):
    return x.mul_(gain), x.new_tensor(len(more)).long()

def on_torch_as_array(x, more, *, gain):
    return right(x.numpy(), more, gain=gain)
"""


def reports(tmp_path, capsys, kind, names):
    """Tests a node for each kernel, and returns the reports by the kernels' names."""
    nodes = (f"  K{n}: {{extends: Base, kernels: {{{kind}: .k.{n}}}}}\n" for n in names)
    (tmp_path / "nodes.yaml").write_text(DEFS + "".join(nodes))
    (tmp_path / "k.py").write_text(KERNELS)
    assert cli("test", tmp_path, "-k", f".{kind}", "--trials", 10) == 1
    parts = re.split(r"error: K(\w+): ", capsys.readouterr().out)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


@pytest.mark.slow
def test_numpy_kernels(tmp_path, capsys):
    wrong = {
        "tail": r"give different values.*expected 2, got 0",
        "narrow": "give different values",
        "in_place": r"changes an input.*x +float32\[\] = 1\n",
        "wide": "give different element kinds",
        "flat": "give different shapes",
        "lone": "gave 1 result, but the node has 2",
        "raising": "fails on a valid instance.*ValueError",
        "absent": "AttributeError",
    }
    found = reports(tmp_path, capsys, "numpy", ["right", *wrong])
    assert found.keys() == wrong.keys()
    for name, pattern in wrong.items():
        assert re.match(f"its numpy kernel .*{pattern}", found[name], re.S), found[name]


@pytest.mark.slow
def test_a_crash_is_shrunk(tmp_path, capsys):
    found = reports(tmp_path, capsys, "numpy", ["crashing", "right"])
    assert list(found) == ["crashing"]
    assert re.search(r"x +float32\[2\].*Segmentation fault", found["crashing"], re.S)


@pytest.mark.slow
def test_torch_kernels(tmp_path, capsys):
    names = ["on_torch", "on_torch_in_place", "on_torch_as_array"]
    found = reports(tmp_path, capsys, "torch", names)
    assert {name: report.partition("\n")[0] for name, report in found.items()} == {
        "on_torch_in_place": "its torch kernel changes an input",
        "on_torch_as_array": "its torch kernel gives no tensor",
    }


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("kernels: {numpy: relu}", "not the dotted path of a function"),
        ("kernels: {numpy: .absent.relu}", "there is no module"),
        ("kernels: {cuda: a.b}", "cuda"),
        ("kernels: {torch: a.b}, overwrites: [X]", "cannot have a kernel"),
    ],
)
def test_refused_definitions(tmp_path, capsys, keys, message):
    (tmp_path / "nodes.yaml").write_text(f"nodes: {{A: {{inputs: [X], {keys}}}}}")
    assert cli("docs", tmp_path) == 2
    assert message in capsys.readouterr().err


def test_another_meaning_inherits_no_function(build):
    ops = build("""
nodes:
  Base: {abstract: true, inputs: [X], results: {Y: x.type}, reference: x, kernels: {numpy: numpy.copy}}
  Same: {extends: Base}
  Other: {extends: Base, reference: -x}
amend:
  Same: {doc: It has its base's.}
""")
    assert ops.SameNode.definition.kernels == {"numpy": "numpy.copy"}
    assert ops.OtherNode.definition.kernels == {}
