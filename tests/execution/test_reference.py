"""The key `reference`: what it may say, and what it gives for one node."""

import numpy
import pytest

from kit import cli, contents, floats, python
from nodegen import Builder
from nodegen._kernels import evaluate_reference, reference_function
from nodegen.graph import ElemKind, GraphError, Module, TensorType

NODES = """\
dialect: {imports: [math]}
enums: {Rounding: [Nearest, Down]}
nodes:
  Unary:
    abstract: true
    inputs: [Input]
    results: {Result: input.type}
    reference: -input
  Neg: {extends: Unary}
  Softmax:
    extends: Unary
    members: {Axis: {type: int, default: -1}}
    reference: |
      e = numpy.exp(input - input.max(axis, keepdims=True))
      e / e.sum(axis, keepdims=True)
  Round:
    extends: Unary
    modes: [Plain, Twice]
    members:
      Rounding: Rounding
      To: {type: elem_kind, default: float32}
    reference: |
      def one(v):
          return math.floor(v) if rounding == "Down" else round(v)
      out = 0
      out = numpy.empty_like(input)
      for index in numpy.ndindex(input.shape):
          out[index] = one(input[index])
      if mode is Mode.TWICE and to == "float32":
          out *= 2
      out
  Flip:
    extends: Unary
    members:
      Axes: {type: ints, optional: true, implied: range(input.type.rank)}
    reference: numpy.flip(input, axes)
  Sum:
    inputs: {Terms: {variadic: true}, Bias: {optional: true}}
    members: {Scale: scalar}
    results: {Result: "terms[0].type"}
    reference: scale * sum(terms, 0 if bias is None else bias)
  Top:
    inputs: [X]
    results:
      Best: with_dims(x, [])
      At: {optional: true}
    reference: x.max(), int(x.argmax())
  Halves:
    inputs: [X]
    results:
      Size: tensor("int64", [1])
      Parts: {variadic: true, type: "[with_dims(x, [x.dims[0] // 2])] * 2"}
    reference: x.shape, numpy.split(x, 2)
  Fill:
    inputs: [Numpy]
    results: [Result]
    reference: numpy.repeat(self.result.dims[0] // numpy.size)
"""


def one(reference, result="x.type"):
    """A node on line 2, whose reference is on line 5."""
    return f"""\
        nodes:
          It:
            inputs: [X]
            results: {{Y: "{result}"}}
            reference: {reference}
        """


def given(type):
    return Module().create_placeholder("x", type)


def data(*numbers):
    return numpy.array(numbers, "float32")


def test_references_compute_their_nodes(build):
    ops, x = build(NODES), given(floats("n"))

    def gives(node, *arrays):
        return [
            r if r is None else r.tolist() for r in evaluate_reference(node, arrays)
        ]

    assert gives(ops.NegNode(x), data(1, -2)) == [[-1, 2]]
    assert gives(ops.SoftmaxNode(x), data(3, 3)) == [[0.5, 0.5]]
    twice = ops.RoundNode(x, mode=ops.RoundNode.Mode.TWICE, rounding=ops.Rounding.DOWN)
    assert gives(twice, data(1.75)) == [[2]]
    unranked = given(TensorType(None, None))
    assert gives(ops.FlipNode(unranked), data([1, 2], [3, 4])) == [[[4, 3], [2, 1]]]
    assert gives(ops.SumNode([x, x], scale=2), data(1), data(1), None) == [[4]]
    computed = ops.SumNode([x], scale=given(floats()))
    assert gives(computed, data(1), None, numpy.array(3.0)) == [[3]]
    assert gives(ops.TopNode(x), data(1, 5)) == [5, None]
    both = ops.TopNode(x, at_type=TensorType(ElemKind.INT8, ()))
    assert gives(both, data(1, 5)) == [5, 1]
    assert gives(ops.HalvesNode(x), data(1, 2)) == [[2], [1], [2]]
    fill = ops.FillNode(x, result_type=floats("2*n"))
    assert gives(fill, data(1, 2)) == [[1, 1, 2, 2]]


@pytest.mark.parametrize(
    "reference, fault",
    [
        ("x[:2]", "gave float32[2] for Y, whose type is float32[n], here float32[3]"),
        ("x[None]", "gave float32[1, 3] for Y"),
        ("x * numpy.sqrt(2)", "gave float64[3] for Y"),
        ("x, x", "gave 2 results, but the node has 1"),
        ("None", "gave None for Y"),
        ("len", "gave a builtin_function_or_method, which is no array"),
        ("x[7]", "raised IndexError: index 7"),
        ("x.fill(0)", "raised ValueError: assignment destination is read-only"),
    ],
)
def test_a_fault_names_the_node_and_the_definition(build, reference, fault):
    node = build(one(reference)).ItNode(given(floats("n")), name="mine")
    with pytest.raises(GraphError, match="mine") as caught:
        evaluate_reference(node, [data(1, 2, 3)])
    assert f"the reference of It (nodes.yaml:5) {fault}" in str(caught.value)


def test_a_type_expression_is_held_to_the_sizes_of_the_run(build):
    node = build(one("x[:2]")).ItNode(given(TensorType(None, None)))
    with pytest.raises(GraphError, match=r"here float32\[3\]"):
        evaluate_reference(node, [data(1, 2, 3)])
    assert reference_function(node)([data(1, 2, 3)])[0].shape == (2,)


def test_pythons_numbers_take_the_results_kind_where_they_fit(build):
    x = given(floats(1))
    node = build(one("0.1", "with_dims(x, [])")).ItNode(x)
    assert evaluate_reference(node, [data(1)])[0].dtype == "float32"
    node = build(one("0.5", "tensor('int8', [])")).ItNode(x)
    with pytest.raises(GraphError, match=r"gave float64\[\]"):
        evaluate_reference(node, [data(1)])


@pytest.mark.parametrize(
    "reference, message",
    [
        ("np.exp(x)", "5:16: error: unknown name 'np'; did you mean 'numpy'?"),
        ("x + y", "5:20: error: unknown name 'y'; it is a result"),
        ("math.pi", "5:16: error: unknown name 'math'; list modules"),
        ("e = e + x; e", "5:20: error: 'e' is read before it is assigned"),
        ("e = x", "5:16: error: this must end with an expression"),
        ("return x; x", "5:16: error: a reference has no 'return'"),
        ("import os; x", "5:16: error: a reference cannot import"),
        ("break; x", "5:16: error: invalid Python"),
        ("helpers.tensr(x)", "5:16: error: unknown helper 'tensr'"),
    ],
)
def test_a_wrong_reference_is_refused_at_its_place(errors, reference, message):
    assert errors(one(reference)).startswith(f"nodes.yaml:{message}")


def test_a_builder_and_an_amendment_give_references(build, defs):
    builder = Builder("b").load(defs("nodes: {It: {inputs: [X], results: [Y]}}"))
    builder.amend_node("It").reference("x + 1")
    builder.new_node("Other").add_input("X").add_result("x.type")
    ops = build(builder)
    assert not ops.OtherNode.definition.has_reference
    node = ops.ItNode(given(floats(1)), y_type=floats(1))
    assert evaluate_reference(node, [data(1)]) == [data(2)]
    with pytest.raises(GraphError, match=r"\(test_reference.py:\d+\) gave"):
        evaluate_reference(node, [data(1, 2)])


@pytest.mark.slow
def test_the_package_is_typed_reproducible_and_light(defs, tmp_path):
    for place in ("a", "b"):
        Builder("it").load(defs(NODES, f"{place}/defs")).write(tmp_path / place / "ops")
    assert contents(tmp_path / "a/ops") == contents(tmp_path / "b/ops")
    code = "import sys; from ops import *; assert 'numpy' not in sys.modules"
    python("-c", code, cwd=tmp_path / "a", check=True)
    python("-m", "mypy", "--strict", "ops", cwd=tmp_path / "a", check=True)


def test_docs_show_it_and_compat_misses_it(defs, capsys):
    old = defs(one("x + 1"), "old/defs")
    assert cli("docs", old) == 0
    assert "Reference:\n\n    x + 1\n" in capsys.readouterr().out
    assert cli("compat", old, defs(one("(x+1)"), "same/defs")) == 0
    assert cli("compat", old, defs(one(""), "new/defs")) == 1
    assert "it lost its 'reference'" in capsys.readouterr().out
