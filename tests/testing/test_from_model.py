"""`--from MODEL` gives the instances that a search cannot find."""

import re

import onnx
import pytest

from kit import cli
from nodegen import testing

# Grouped-query attention, as PyTorch's exporter writes it. The heads of `v` are repeated.
ATTENTION = """
dialect: {name: acme, uses: [onnx]}
rules:
  PickHeads:
    match: |
      scores = onnx.Add(onnx.Mul(onnx.MatMul(q, k), scale), mask)
      weights = onnx.Cast(onnx.Cast(onnx.Softmax(scores, axis=-1), to=1), to=1)
      repeated = onnx.Expand(onnx.Unsqueeze(v, [2]), _)
      values = onnx.Reshape(repeated, _)
      onnx.MatMul(weights, values)
    where:
      - v.type.rank == 4 and v.dims[1] > 1 and v.dims[3] >= 16
      - repeated.dims == (*v.dims[:2], 2, *v.dims[2:])
      - values.dims == (v.dims[0], 2 * v.dims[1], *v.dims[2:])
    replace: |
      heads = [HEAD for head in range(values.dims[1])]
      onnx.MatMul(weights, onnx.Gather(v, heads, axis=1))
"""

WIDE = """
<ir_version: 10, opset_import: ["": 21]>
g (float[n, 777] x) => (float[n, 777] y) <float two = {2}> {
    a = Relu(x)
    y = Mul(two, a)
}
"""
DOUBLE = """
dialect: {name: acme, uses: [onnx]}
rules:
  Double:
    match: onnx.Mul(x, 2)
    where: x.dims[-1:] == (777,)
    replace: onnx.Add(x, x)
"""


@pytest.fixture
def wide(tmp_path):
    onnx.save(onnx.parser.parse_model(WIDE), tmp_path / "wide.onnx")
    return tmp_path / "wide.onnx"


@pytest.mark.slow
def test_a_match_has_the_models_own_sizes(defs, wide, capsys):
    folder = defs(DOUBLE)
    assert cli("test", folder, "--from", wide, "--dim", "n=200", "--trials", 1) == 0
    assert "Double.rule: 6 from the model" in capsys.readouterr().out


NESTED = """
<ir_version: 10, opset_import: ["": 21]>
g (float[2, 777] x) => (float[2, 777] y) <float two = {2}, int64 n = {3}, bool yes = {1}> {
    y = Loop(n, yes, x) <body = step (int64 i, bool go, float[2, 777] a) => (bool on, float[2, 777] b) {
        on = Identity(go)
        c = Mul(a, two)
        b = If(go) <
            then_branch = taken () => (float[2, 777] d) { d = Mul(two, c) },
            else_branch = idle () => (float[2, 777] e) { r = Relu(c) e = Mul(two, r) }
        >
    }>
}
"""


def test_the_bodies_that_run_are_searched(defs, tmp_path, capsys):
    onnx.save(onnx.parser.parse_model(NESTED), model := tmp_path / "nested.onnx")
    assert (
        cli("test", defs(DOUBLE), "--from", model, "--trials", 1, "--in-process") == 0
    )
    assert "Double.rule: 12 from the model" in capsys.readouterr().out


@pytest.mark.slow
def test_a_rule_that_fires_nowhere_in_the_model_is_listed(defs, wide, capsys):
    folder = defs(DOUBLE.replace("== (777,)", "!= (777,)"))
    assert cli("test", folder, "--from", wide, "--trials", 1) == 0
    assert "Double.rule: none from the model" in capsys.readouterr().out


@pytest.mark.slow
def test_a_pass_is_cached_until_the_model_changes(defs, wide, capsys):
    def is_cached(*options):
        assert cli("test", folder, "--from", wide, "--trials", 1, *options) == 0
        return "(cached)" in capsys.readouterr().out

    folder = defs(DOUBLE)
    assert not is_cached()
    assert is_cached()
    onnx.save(onnx.parser.parse_model(WIDE.replace("Relu", "Tanh")), wide)
    assert not is_cached()
    assert not is_cached("--dim", "n=5")


def test_a_model_that_does_not_load_is_named(defs, wide):
    wide.write_bytes(b"not a model")
    [case] = testing.cases(defs(DOUBLE))
    with pytest.raises(ValueError, match=r"cannot take instances from .*wide\.onnx"):
        case.run(model=wide, in_process=True)


@pytest.mark.slow
def test_a_mistake_in_an_attention_rule_is_caught_on_llama(defs, tmp_path, capsys):
    from exported_models import exported

    model = tmp_path / "llama.onnx"
    onnx.save(exported("llama", "legacy"), model)
    right = defs(ATTENTION.replace("HEAD", "head // 2"), "right")
    assert cli("test", right, "--from", model, "--trials", 1) == 0
    assert re.search(r"PickHeads.rule: \d+ from the model", capsys.readouterr().out)
    wrong = defs(ATTENTION.replace("HEAD", "head % v.dims[1]"), "wrong")
    assert cli("test", wrong, "--from", model, "--trials", 1) == 1
    assert "the rule changes the values" in capsys.readouterr().out


@pytest.mark.slow
def test_a_pytorch_program_gives_instances_too(defs, tmp_path):
    import torch

    layers = torch.nn.Sequential(torch.nn.Linear(4, 777), torch.nn.ReLU())
    model = tmp_path / "model.pt2"
    torch.export.save(torch.export.export(layers, (torch.ones(2, 4),)), model)
    [case] = testing.cases(defs("""
        dialect: {name: acme, uses: [aten]}
        rules:
          DropRelu:
            match: aten.Relu(aten.Linear(x, w, b))
            where: w.dims[:1] == (777,)
            replace: aten.Linear(x, w, b)
        """))
    with pytest.raises(AssertionError, match="the rule changes the values"):
        case.run(model=model, in_process=True)
