"""`optional`, `approx` and implied values. More of them are files in tests/cases."""

import ml_dtypes
import numpy
import onnxruntime
import pytest
from onnx import parser

from kit import ROOT, start
from nodegen import onnx
from nodegen.graph import GraphError, UnknownType
from nodegen.passes import apply_rules
from nodegen_ops import onnx as ops

CASES = ROOT / "tests/cases/rewritten"
ROOT_2 = 2**0.5
# What `approx` is given, a constant, and whether it matches.
NEAR = [
    ("1.4142", numpy.float32(ROOT_2), True),
    ("1.4142", numpy.float64(ROOT_2), True),
    ("1.4142", numpy.float16(ROOT_2), True),
    ("1.4142", ml_dtypes.bfloat16(ROOT_2), True),
    ("1.4142", numpy.float32(1.41416), True),
    ("1.4142", numpy.float32(1.41414), False),
    ("1.4142", numpy.float32(1.41426), False),
    ("1.4142", numpy.float16(1.415), False),
    ("1.4142", numpy.float32(-ROOT_2), False),
    ("1.4142", numpy.float32([ROOT_2]), False),
    ("1.4142", numpy.float32("nan"), False),
    ("1.4142", numpy.int32(1), False),
    ("1.4142", ml_dtypes.int4(1), False),
    ("1.41420", numpy.float32(ROOT_2), False),
    ("1.4142135623730951", numpy.float32(ROOT_2), True),
    ("-1.0e4", numpy.int32(-10400), True),
    ("-1.0e4", numpy.float32(-10600), False),
    ("1e9", numpy.float16("inf"), False),
    ("1.0", numpy.bool_(True), False),
    ("[0.48, 0.5]", numpy.float32([0.484, 0.54]), True),
    ("[0.48, 0.5]", numpy.float32([0.486, 0.5]), False),
]
CONV = """
dialect: {name: npu, uses: [onnx]}
nodes:
  Conv: {inputs: [X, W], members: {Strides: {type: uints, default: [2]}}, results: {Y: unknown()}}
rules:
  Member:
    match: onnx.Conv(x, w, strides=s)
    replace: Conv(x, w, strides=s)
    group: member
  Input:
    match: onnx.Conv(x, w, optional(b))
    where: b.type.rank == 1
    replace: Conv(x, w)
    group: input
"""


def with_constant(data):
    module, f, x = start(UnknownType())
    constant = module.create_constant("c", numpy.asarray(data))
    f.create_save("y", f.add(ops.PowNode(x, constant)))
    return f


def test_approx_matches_what_rounds_to_the_digits_written(build):
    groups = {text: f"g{index}" for index, (text, _, _) in enumerate(NEAR)}
    rules = [
        f"  R{group}: {{match: 'onnx.Pow(x, approx({text}))', replace: x, group: {group}}}"
        for text, group in groups.items()
    ]
    package = build("\n".join(["dialect: {uses: [onnx]}", "rules:", *rules]))
    for text, data, matches in NEAR:
        report = apply_rules(with_constant(data), package, groups[text])
        assert report.count == matches, (text, data)


def test_a_literal_is_not_rounded_to_a_narrow_integer(build):
    package = build(
        "dialect: {uses: [onnx]}\nrules: {R: {match: 'onnx.Pow(x, 1.5)', replace: x}}"
    )
    assert apply_rules(with_constant(ml_dtypes.int4(1)), package).count == 0
    assert apply_rules(with_constant(ml_dtypes.bfloat16(1.5)), package).count == 1


@pytest.mark.parametrize(
    ("group", "advice"),
    [("member", r"write `strides=optional\(s\)`"), ("input", "`b is not None`")],
)
def test_a_rule_that_fails_on_none_says_what_to_write(build, group, advice):
    text = """<ir_version: 10, opset_import: ["": 21]>
        g (float[1, 1, 2] x, float[1, 1, 1] w) => (float[1, 1, 2] y) { y = Conv(x, w) }"""
    with pytest.raises(GraphError, match=advice):
        apply_rules(onnx.load(parser.parse_model(text)), build(CONV), group)


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("implied_value_not_known", {"x": (1, 1, 5), "z": (1, 1, 7)}),
        ("optional_name_repeated", {"x": (2,), "l": (), "h": ()}),
        ("approx_constant", {"x": (2,)}),
    ],
)
def test_the_values_stay(build, name, shapes):
    model = parser.parse_model((CASES / f"{name}.onnxtxt").read_text())
    module = onnx.load(model)
    assert apply_rules(module, build(CASES / f"{name}.yaml")).count
    random = numpy.random.default_rng(0)
    feeds = {k: numpy.asarray(random.normal(size=v), "f") for k, v in shapes.items()}
    before, after = (
        onnxruntime.InferenceSession(each.SerializeToString()).run(None, feeds)
        for each in (model, onnx.to_proto(module))
    )
    for expected, got in zip(before, after, strict=True):
        numpy.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-6)
