"""What a build can tell is wrong in an expression, and what it must let pass."""

import pytest

from nodegen import Builder

NODE = """
dialect: {uses: [onnx]}
enums: {Rounding: [ToEven, Down]}
nodes:
  A:
    inputs: {X: , Rest: {variadic: true}}
    modes: [Sum, Max]
    members: {Round: Rounding, To: elem_kind, Pads: ints, Label: str}
    results: {Y: x.type}
    %s: |
      %s
"""


@pytest.mark.parametrize(
    ("key", "code", "message"),
    [
        ("verify", "1 and x.shape", "11:13: error: 'x' is a value, which has no"),
        ("verify", "x.shape", "did you mean 'x.dims'?"),
        ("verify", "x.rank == 2", "did you mean 'x.type.rank'?"),
        ("verify", "self.y.type.ndim", "did you mean 'self.y.type.rank'?"),
        ("verify", "rest[0].dtype", "did you mean 'rest[0].elem_kind'?"),
        ("verify", "rest.dims", "'rest' is a tuple"),
        ("verify", "pads.size", "'pads' is a tuple"),
        ("verify", "with_dims(x)", "with_dims(like, dims): missing a required"),
        ("verify", "helpers.shape_value(x, 1)", "too many positional arguments"),
        ("verify", "tensor(to, shape=[1])", "unexpected keyword argument 'shape'"),
        ("verify", "tensor('flaot32')", "did you mean 'float32'?"),
        ("verify", "mode != 'Summ'", "'Summ' is not a case of Mode; did you mean"),
        ("verify", "'up' == self.round", "it has ToEven, Down"),
        ("verify", "round not in {'Down', 'Dawn'}", "'Dawn' is not a case"),
        ("verify", "{'Sum': 1, 'Min': 2}[mode]", "'Min' is not a case"),
        ("verify", "mode is Mode.Sum", "did you mean 'SUM'?"),
        ("verify", "round is Rounding.UP", "'UP' is not a case of Rounding"),
        ("verify", "to is ElemKind.FLOAT", "'FLOAT' is not a case of ElemKind"),
        ("verify", "x.elem_kind != 'unit8'", "did you mean 'uint8'?"),
        ("verify", "to in ['int8', 'long']", "unknown element kind 'long'"),
        ("verify", "all(v.elem_kind == 'half' for v in rest)", "kind 'half'"),
        ("expand", "z = onnx.Abs(x); onnx.Reshape(x, z.shape)", "'z.dims'?"),
        ("expand", "x if mode == 'Summ' else onnx.Abs(x)", "'Summ' is not a case"),
        ("reference", "x if mode == 'Summ' else -x", "'Summ' is not a case"),
        ("reference", "x.reshape(x.dims)", "is an array; did you mean 'x.shape'?"),
        ("reference", "x.reshape(self.y.shape)", "did you mean 'self.y.dims'?"),
    ],
)
def test_refused(errors, key, code, message):
    assert message in errors(NODE % (key, code))


@pytest.mark.parametrize(
    ("key", "code"),
    [
        ("verify", "round in ('ToEven', 'TO_EVEN') and x.elem_kind != 'FLOAT32'"),
        ("verify", "label == 'Summ' and 'int' in x.elem_kind.value"),
        ("verify", "x.type.element.dims.count(1) and x.node.anything"),
        ("verify", "with_dims(*[x, pads]) and broadcast(x, x, *rest)"),
        ("verify", "all(x.shape and mode == 'a' for x, mode in [])"),
        ("verify", "mode is Mode.SUM and ElemKind.INT8.value in Rounding.__members__"),
        ("reference", "x.reshape(x.shape) + rest[0].shape[0] + self.x.dims[0]"),
        ("reference", "mode = 'own'; x = self.x; x.dims if mode == 'own' else 0"),
        ("reference", "(lambda tensor: tensor())(lambda: x)"),
    ],
)
def test_accepted(defs, tmp_path, key, code):
    Builder().load(defs(NODE % (key, code))).write(tmp_path / "ops")
    assert (tmp_path / "ops/nodes.py").exists()


def test_a_rule_is_checked(errors):
    rule = "rules: {R: {match: 'A(x, _, mode=m)', where: m == 'Summ', replace: x}}"
    text = "nodes: {A: {inputs: [X, W], modes: [Sum], results: [Y]}}\n" + rule
    assert "'Summ' is not a case" in errors(text)


def test_shared_code_may_name_a_case_that_only_one_node_has(build):
    ops = build("""
        nodes:
          Base:
            abstract: true
            inputs: [X]
            results: {Y: x.type}
            reference: x if mode == "Sum" else -x
            expand: x if mode == "Sum" else x
          A: {extends: Base, modes: [Sum]}
          B: {extends: Base, modes: [Max]}
        rules:
          R: {match: ["A(x, mode=m)", "B(x, mode=m)"], where: m == "Sum", replace: x}
        """)
    assert [rule.name for rule in ops.RULES] == ["R"]
