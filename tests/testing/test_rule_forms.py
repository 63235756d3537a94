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
