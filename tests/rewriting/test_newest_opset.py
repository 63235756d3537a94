"""What opset 29 adds to older operators, against onnx's evaluator in Python."""

import numpy
import pytest
from onnx.reference import ReferenceEvaluator

from nodegen import onnx
from nodegen.passes import differentiate, simplify
from simplify_kit import model, noise, operators

STEP = 1e-6


def evaluate(made, feeds):
    return ReferenceEvaluator(made).run(None, feeds)


def slopes(made, feeds, name):
    """Of the sum of the output, by central differences."""
    found = numpy.zeros_like(feeds[name])
    for place in numpy.ndindex(found.shape):
        step = numpy.zeros_like(found)
        step[place] = STEP
        (above,) = evaluate(made, feeds | {name: feeds[name] + step})
        (below,) = evaluate(made, feeds | {name: feeds[name] - step})
        found[place] = (above - below).sum() / (2 * STEP)
    return found


def assert_right_gradients(made, **shapes):
    feeds = {
        name: noise(*shape, seed=seed).astype("float64")
        for seed, (name, shape) in enumerate(shapes.items())
    }
    gradient = differentiate(onnx.load(made).main, "y", list(feeds))
    gradient.verify()
    _, *found = evaluate(onnx.to_proto(gradient), feeds)
    for name, slope in zip(feeds, found, strict=True):
        numpy.testing.assert_allclose(
            slope, slopes(made, feeds, name), atol=1e-6, strict=True
        )


@pytest.mark.parametrize("axes", ["[0]", "[0, 1]"])
def test_the_gradient_of_a_normalisation_with_an_epsilon(axes):
    text = f"""g (double[3,2] x) => (double[3,2] y) {{
        z = MeanVarianceNormalization<axes={axes}, epsilon=0.5>(x)  y = Sin(z) }}"""
    assert_right_gradients(model(text, 29), x=(3, 2))


@pytest.mark.filterwarnings("ignore:.*rank")
@pytest.mark.parametrize("has_rank", [True, False])
@pytest.mark.parametrize("trans_b", [0, 1])
@pytest.mark.parametrize("trans_a", [0, 1])
@pytest.mark.parametrize("batch", [(), (2,), (2, 3), (2, 1, 3)])
def test_the_gradients_of_a_gemm_of_any_rank(batch, trans_a, trans_b, has_rank):
    a = (*batch[:-1], 4, *batch[-1:]) if trans_a else (*batch, 4)
    b = (5, 4) if trans_b else (4, 5)
    dims = list(a) if has_rank else []
    text = f"""g (double{dims} a, double{list(b)} b, double[5] c) => (double[] y) {{
        z = Gemm<alpha=0.5, beta=2.0, transA={trans_a}, transB={trans_b}>(a, b, c)
        y = Sin(z) }}"""
    assert_right_gradients(model(text, 29), a=a, b=b, c=(5,))


@pytest.mark.parametrize(
    ("dims", "left"), [([2, 3], ["Gemm"]), ([2, 3, 3], ["Gemm", "BatchNormalization"])]
)
def test_a_normalisation_joins_a_gemm_only_along_its_columns(dims, left):
    text = f"""g (float{dims} x) => (float{dims} y) {{
        z = Gemm(x, w)  y = BatchNormalization(z, s, t, u, v) }}"""
    spread = numpy.float32([1, 2, 3])
    made = model(text, 29, w=(3, 3), s=(3,), t=(3,), u=(3,), v=spread)
    module = onnx.load(made)
    simplify(module)
    result, feeds = onnx.to_proto(module), {"x": noise(*dims)}
    numpy.testing.assert_allclose(
        evaluate(result, feeds), evaluate(made, feeds), atol=1e-5
    )
    assert operators(result.graph) == left
