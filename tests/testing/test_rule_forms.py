"""`nodegen test` draws what `optional` and `approx` match."""

import pytest

from nodegen.testing import cases

RULES = """
dialect: {uses: [onnx]}
rules:
  Floor:
    group: mine
    match: onnx.Clip(x, optional(low))
    where: x.elem_kind == "float32"
    replace: onnx.Max(x, low) if low else %s
  Twice:
    match: onnx.Transpose(onnx.Transpose(x, perm=optional(p)), perm=optional(q))
    replace: onnx.Transpose(x, perm=[p[i] for i in q])
  Half:
    match: onnx.Div(x, approx(2.00000))
    where: x.elem_kind == "float32"
    replace: onnx.Mul(x, 0.5)
"""


def test_right_rules_pass(defs):
    assert [case.run(in_process=True) > 0 for case in cases(defs(RULES % "x"))] == [
        True
    ] * 3


def test_a_mistake_that_only_an_omitted_input_shows_is_found(defs):
    floor, *_ = cases(defs(RULES % "onnx.Relu(x)"))
    with pytest.raises(AssertionError, match="the rule changes the values"):
        floor.run(in_process=True)


def test_an_example_may_name_what_only_one_alternative_has(defs):
    both = cases(defs("""
        dialect: {uses: [onnx]}
        rules:
          Skip:
            match:
              - onnx.Reshape(onnx.Reshape(x, _), [-1])
              - onnx.Reshape(onnx.Flatten(x), [-1])
            replace: onnx.Reshape(x, [-1])
            examples: [{x: "float32[2, 3]", shape_2: [-1], shape: [-1]}]
        """))
    assert [case.run(trials=1, in_process=True) > 0 for case in both] == [True, True]


def test_rounding_in_a_sum_with_constants_is_no_mistake(defs):
    [case] = cases(defs("""
        dialect: {uses: [onnx, onnxruntime]}
        rules:
          Fuse:
            match: onnx.LayerNormalization(onnx.Add(onnx.Add(x, bias), skip), g, b)
            where: x.elem_kind == "float32" and x.dims == skip.dims == (1, 1, 2) and bias.dims == g.dims == b.dims == (2,)
            replace: onnxruntime.SkipLayerNormalization(x, skip, g, b, bias, epsilon=1e-5)
            examples:
              - x: constant float32[1, 1, 2] = [2, 2]
                bias: constant float32[2] = [3, 3]
                skip: float32[1, 1, 2] = [0.005779, 0]
                g: float32[2] = [0, 1]
                b: float32[2] = [0, 0]
        """))
    assert case.run(trials=1, in_process=True) > 0
