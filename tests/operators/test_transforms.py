"""Registered operators are right or refused under PyTorch's transforms and exporters."""

import math
import sys

import numpy
import pytest
import torch
from torch._dynamo.utils import counters
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from nodegen import Builder, fx, onnx
from nodegen.execute import run
from nodegen.graph import GraphError
from partition_kit import stock_run

DEFS = """
dialect: {name: transformed, uses: [onnx, aten], imports: [random]}
nodes:
  Unary: {abstract: true, inputs: [X], results: {Y: x.type}}
  Scaling: {abstract: true, extends: Unary, derivative: {X: "onnx.Mul(grad, onnx.Div(y, x))"}}

  ByNumpy: {extends: Scaling, random: true, reference: x * numpy.random.random(x.shape)}
  ByGenerator:
    extends: Scaling
    random: true
    reference: x * numpy.random.default_rng().random(x.shape)
  ByOnnx: {extends: Scaling, expand: "onnx.Mul(x, onnx.RandomUniformLike(x))"}
  ByAten: {extends: Scaling, expand: "aten.Dropout(x, p=0.5, train=True)"}
  Nested: {extends: Scaling, expand: ByNumpy(onnx.Identity(x))}
  ByPython: {extends: Scaling, random: true, reference: x * random.random()}
  Undeclared: {extends: Scaling, reference: x * numpy.random.random(x.shape)}

  Minus:
    extends: Unary
    members: {Term: {type: double, default: 3.141592653589793}}
    expand: onnx.Sub(x, term)
  AtenMinus: {extends: Unary, members: {Term: double}, expand: "aten.SubTensor(x, term)"}
  MinusSize: {extends: Unary, members: {Term: size}, expand: "onnx.Sub(x, term)"}
  ByRows: {extends: Unary, expand: "aten.DivTensor(x, x.dims[0])"}
  Squared: {extends: Unary, expand: "aten.Mm(x, x)"}
  Noted: {extends: Unary, side_effects: true, reference: x + 0}
  NotedInto: {inputs: [X], overwrites: [X], side_effects: true, reference: print(x)}

  View: {inputs: [X], results: {Y: {type: x.type, aliases: X}}, reference: x.T}
  AtenView: {inputs: [X], results: {Y: {type: x.type, aliases: X}}, expand: aten.T(x)}
  Strided: {extends: Unary, reference: x.T * 2}
  AtenStrided: {extends: Unary, expand: "aten.MulTensor(aten.T(x), 2)"}
"""
RANDOM = ["by_numpy", "by_generator", "by_onnx", "by_aten", "nested"]


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transformed")
    (folder / "nodes.yaml").write_text(DEFS)
    Builder().load(folder / "nodes.yaml").write(folder / "transformed_ops")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield __import__("transformed_ops")


class Model(torch.nn.Module):
    def __init__(self, code):
        super().__init__()
        self.code = code

    def forward(self, x):
        return self.code(x)


def ones(*shape, grad=False):
    return torch.ones(shape, dtype=torch.float64, requires_grad=grad)


def compiled(code):
    torch.compiler.reset()
    return torch.compile(code, backend="aot_eager", fullgraph=True)


@pytest.mark.parametrize("name", RANDOM)
def test_pytorchs_seed_fixes_a_draw_and_numpys_state_stays(ops, name):
    def draws(numpy_seed):
        numpy.random.seed(numpy_seed)
        torch.manual_seed(0)
        found = [getattr(ops, name)(ones(64)) for _ in range(2)]
        assert numpy.random.random() == numpy.random.RandomState(numpy_seed).random()
        return found

    first, second = draws(1)
    assert not torch.equal(first, second)
    assert_close(draws(2), [first, second])
    assert numpy.random.default_rng().random() != numpy.random.default_rng().random()


@pytest.mark.parametrize("is_reentrant", [False, True])
@pytest.mark.parametrize("name", RANDOM)
def test_checkpointing_replays_a_draw(ops, name, is_reentrant):
    x = ones(64, grad=True)
    y = checkpoint(getattr(ops, name), x, use_reentrant=is_reentrant)
    y.sum().backward()
    assert_close(x.grad, y)


def test_compiling_keeps_two_draws_apart_and_replays_them(ops):
    def difference(x):
        return ops.by_onnx(x) - ops.by_onnx(x)

    for code in (difference, lambda x: checkpoint(difference, x, use_reentrant=False)):
        x = ones(64, grad=True)
        y = compiled(code)(x)
        y.sum().backward()
        assert y.any()
        assert_close(x.grad, y)


def test_a_draw_that_pytorch_cannot_replay_is_refused(ops):
    with pytest.raises(GraphError, match="a generator that PyTorch cannot seed"):
        ops.by_python(ones(2))
    with pytest.raises(GraphError, match="needs `random: true`"):
        ops.undeclared(ones(2))


@pytest.mark.parametrize("name", ["by_numpy", "by_onnx", "by_aten"])
def test_vmap_draws_as_it_is_told(ops, name):
    draw, rows = getattr(ops, name), ones(2, 64)

    def unbatched(row):
        return row * draw(ones(64))

    assert torch.equal(*torch.vmap(unbatched, randomness="same")(rows))
    for code in (draw, unbatched):
        assert not torch.equal(*torch.vmap(code, randomness="different")(rows))
    for code, randomness in [(draw, "same"), (draw, "error"), (unbatched, "error")]:
        with pytest.raises(GraphError, match="vmap needs randomness='different'"):
            torch.vmap(code, randomness=randomness)(rows)


def test_forward_mode_is_refused_when_compiled_and_over_a_backward(ops):
    with pytest.raises(RuntimeError, match="no derivative in forward mode"):
        compiled(lambda x: torch.func.jvp(ops.minus, (x,), (x,)))(ones(2))
    x = ones(2, grad=True)
    y = ops.minus(x)
    with forward_ad.dual_level(), pytest.raises(GraphError, match="in forward mode"):
        y.backward(forward_ad.make_dual(ones(2), ones(2)))


def test_a_write_with_a_side_effect_is_not_compiled_away(ops):
    with pytest.raises(RuntimeError, match="may merge or drop calls"):
        compiled(lambda x: ops.noted_into(x * 2))(ones(2))


def test_a_backward_under_autocast_keeps_its_precision(ops):
    x = torch.full((1, 1), 1.001, requires_grad=True)
    with torch.autocast("cpu"):
        ops.squared(x).backward()
    assert x.grad.item() == pytest.approx(2.002)


def test_only_pytorch_differentiates_complex_numbers(ops):
    x = torch.tensor([[1 + 2j]], requires_grad=True)
    ops.squared(x).real.backward()
    assert x.grad.item() == 2 - 4j
    with pytest.raises(GraphError, match="needs the conjugate"):
        ops.by_numpy(x.cdouble()).real.backward()


EDITED = """
    dialect: {name: edited, uses: [aten], imports: [%s]}
    nodes:
      Scaled: {inputs: [X], results: {Y: x.type}, expand: "aten.Mm(%s, x)"}
    """


@pytest.mark.slow
def test_the_compilers_caches_follow_edits(build, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "cache"))
    helper = tmp_path / "edited_helper.py"

    def gradient(imports, factor):
        ops = fx.register(build(EDITED % (imports, factor)))
        x = torch.tensor([[1.0, 2], [3, 4]], requires_grad=True)
        grad = torch.eye(2)
        code = torch.compile(lambda x: ops.scaled(x))
        [found] = torch.autograd.grad(code(x), x, grad)
        assert_close(found, torch.autograd.grad(ops.scaled(x), x, grad)[0])
        return found.tolist()

    plain = gradient("", "x")
    assert gradient("", "aten.T(x)") != plain
    hits = counters["aot_autograd"]["autograd_cache_hit"]
    assert gradient("", "x") == plain
    assert counters["aot_autograd"]["autograd_cache_hit"] == hits + 1

    for factor, is_plain in [("x", True), ("aten.TNode(x)", False)]:
        helper.write_text(f"from nodegen_ops import aten\nfactor = lambda x: {factor}")
        monkeypatch.delitem(sys.modules, "edited_helper", raising=False)
        found = gradient("edited_helper", "edited_helper.factor(x)")
        assert (found == plain) == is_plain


def test_a_backward_is_refused_once_its_operator_is_taken_over(build):
    y = fx.register(build(EDITED % ("", "x"))).scaled(ones(1, 1, grad=True))
    fx.register(build(EDITED % ("", "aten.T(x)")))
    with pytest.raises(GraphError, match="defined anew since its forward"):
        y.backward()


def to_onnx(code, path):
    shapes = [{0: "rows"}]
    torch.onnx.export(
        Model(code).eval(), (ones(3),), path, dynamic_shapes=shapes, verbose=False
    )


def test_an_onnx_model_keeps_digits_and_draws(ops, package, tmp_path):
    def code(x):
        return ops.minus(x, term=0.1), ops.minus(x), ops.by_onnx(x) - ops.by_onnx(x)

    path = tmp_path / "model.onnx"
    to_onnx(code, path)
    onnx.save(onnx.load(path, [package]), path, functions=True)
    tenth, pi, noise = stock_run(path, {"x": numpy.ones(8)}).values()
    assert (tenth[0], pi[0]) == (0.9, 1 - math.pi)
    assert noise.any()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (lambda ops, x: ops.minus(x, term=1 / 3), "would round Term"),
        (lambda ops, x: ops.aten_minus(x, term=0.1), "would round term"),
        (lambda ops, x: ops.minus_size(x, term=x.shape[0]), "needs a dynamic size"),
        (lambda ops, x: ops.by_rows(x), "needs a dynamic size"),
        (lambda ops, x: [ops.noted(x), x + 1][1], "it has side effects"),
    ],
)
@pytest.mark.slow
def test_what_the_onnx_exporter_would_change_is_refused(ops, tmp_path, code, message):
    with pytest.raises(torch.onnx.OnnxExporterError, match=message):
        to_onnx(lambda x: code(ops, x), tmp_path / "model.onnx")


@pytest.mark.parametrize("name", ["view", "aten_view", "strided", "aten_strided"])
def test_a_write_beside_an_operator_means_the_same_in_a_run(ops, name):
    def code(x):
        source = x * 1
        result = getattr(ops, name)(source)
        result.reshape(-1).add_(10)
        source.add_(100)
        return torch.stack([source, result])

    x = torch.arange(4.0).view(2, 2)
    [found] = run(fx.load(torch.export.export(Model(code), (x,))), {"x": x}).values()
    assert found.tolist() == code(x).tolist()
