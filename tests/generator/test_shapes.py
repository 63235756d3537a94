"""The key `shape`: its names, its misfits, and what a build refuses."""

import re

import numpy
import pytest

from kit import ROOT, cli, floats, python, start
from nodegen import Builder
from nodegen.cli import main
from nodegen.execute import Session, run
from nodegen.graph import GraphError, UnknownType, VerificationError
from nodegen.passes import differentiate

DEFINITIONS = """
dialect: {name: shaped, uses: [onnx], imports: [math]}
nodes:
  Conv:
    doc: Convolves.
    gradient: true
    inputs:
      Input: {shape: [n, h, w, c]}
      Weight: {shape: [oc, kh, kw, c]}
      Bias: {shape: [oc], optional: true}
    members: {Stride: {type: uint, default: 1}}
    results:
      Output: with_dims(input, [n, (h - kh) // stride + 1, (w - kw) // stride + 1, oc])
    verify: [stride >= 1, kh <= h, kw <= w]

  Rows:
    abstract: true
    inputs:
      X: {shape: [batch..., c]}

  Shift:
    extends: Rows
    inputs:
      Bias: {shape: [c]}
    results: {Y: "with_dims(x, [*batch, c])"}
    expand: onnx.Div(onnx.Add(x, bias), c)
    derivative: {X: "onnx.Div(grad, c)"}

  Sizes:
    extends: Rows
    inputs:
      Pairs: {shape: [2 * k, _, 3], optional: true}
      Others: {shape: [batch..., k], variadic: true}
    members:
      Window: {type: ints, optional: true, implied: "[c, c]"}
    results:
      Y: {type: "tensor('int64', [3])", content: "[math.prod(batch), c, window[0]]"}
    reference: "[math.prod(batch), c, -1 if k is None else k]"

  Fixed:
    inputs:
      Scalar: {shape: []}
      Table: {shape: [rows, window...]}
    members:
      Rows: {type: size, optional: true}
      Window: {type: ints, optional: true, implied: "[2, 2]"}
"""


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    (folder / "nodes.yaml").write_text(DEFINITIONS)
    Builder().load(folder / "nodes.yaml").write(folder / "with_shapes_ops")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield __import__("with_shapes_ops")


def values(*shapes):
    """A function, and an input for each shape. None is an unknown type."""
    module, f, _ = start()
    types = [UnknownType() if s is None else floats(*s) for s in shapes]
    return f, [module.create_placeholder(f"v{i}", t) for i, t in enumerate(types)]


def misfits(node):
    try:
        node.verify()
    except VerificationError as error:
        return [f"{problem.field}: {problem.message}" for problem in error.problems]
    return []


@pytest.mark.parametrize(
    ("shapes", "dims"),
    [
        ([(1, 5, 4, 3), (8, 2, 2, 3)], (1, 4, 3, 8)),
        ([(0, 5, 4, 0), (8, 2, 2, 0)], (0, 4, 3, 8)),
        ([("b", "y", 4, "p"), ("o", 2, 2, "q"), (8,)], ("b", "y - 1", 3, 8)),
        ([(1, 5, 4, 3), (None, 2, 2, None), ("o",)], (1, 4, 3, "o")),
        ([None, None, (8,)], (None, None, None, 8)),
    ],
)
def test_a_name_has_the_best_size_that_an_operand_gives(ops, shapes, dims):
    node = ops.ConvNode(*values(*shapes)[1])
    assert node.output.dims == dims and not misfits(node)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(1, 5, 4, 3), (8, 2, 2, 4)], "Weight: dim 3 is 4, but c is 3 in Input"),
        ([(1, 5, 4, 3), (8, 2, 2, 0)], "Weight: dim 3 is 0, but c is 3 in Input"),
        ([None, (8, 2, 2, 3), (1,)], "Bias: dim 0 is 1, but oc is 8 in Weight"),
        ([(5, 4, 3), (8, 2, 2, 3)], "Input: has 3 dims, but its shape is [n, h, w, c]"),
    ],
)
def test_misfits(ops, shapes, message):
    assert misfits(ops.ConvNode(*values(*shapes)[1])) == [message]


def test_an_edit_is_followed(ops):
    f, (x, w, other) = values((1, 5, 4, 3), (8, 2, 2, 3), (6, 3, 3, 4))
    node = f.add(ops.ConvNode(x, w))
    node.set_input(1, other)
    assert node.output.dims == (1, 3, 2, 6) and len(misfits(node)) == 1


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(7,), (4, 9, 3), (2,)], None),
        ([("a", 7), ("p", 9, None), (2, "k"), (None, 5)], None),
        ([(7,), (4, 9, 3)], "Pairs: dim 0 is 4, but `2 * k` raised TypeError"),
        ([(7,), (5, 9, 3), (2,)], "Pairs: dim 0 is 5, but 2 * k is 4"),
        ([(7,), (4, 9, 2), (2,)], "Pairs: dim 2 is 2, but must be 3"),
        ([(7,), None, ("k",), (2,), (3,)], "Others: dim 0 is 3, but k is 2 in Others"),
        (
            [("a", 7), None, ("a", 1, 2)],
            "Others: its dims from 0 are [a, 1], but batch is [a] in X",
        ),
        ([(), None], "X: has 0 dims, but its shape is [batch..., c]"),
    ],
)
def test_numbers_expressions_and_runs_of_dims(ops, shapes, message):
    x, pairs, *others = values(*shapes)[1]
    found = misfits(ops.SizesNode(x, pairs, others))
    assert len(found) == bool(message) and "".join(found).startswith(message or "")


def test_members(ops):
    scalar, table = values((), (5, 2, 2))[1]
    assert not misfits(ops.FixedNode(scalar, table))
    assert not misfits(ops.FixedNode(scalar, table, rows=scalar))
    assert not misfits(ops.FixedNode(scalar, table, rows=5))
    assert misfits(ops.FixedNode(table, table, rows=9, window=[2])) == [
        "Scalar: has 3 dims, but its shape is []",
        "Table: dim 0 is 5, but rows is 9",
        "Table: its dims from 1 are [2, 2], but window is [2]",
    ]


def test_a_reference_has_the_sizes_of_the_run(ops):
    f, (x, other) = values(("a", None, "c"), None)
    f.create_save("alone", f.add(ops.SizesNode(x, None, [])))
    f.create_save("beside", f.add(ops.SizesNode(x, None, [other])))
    session = Session(f)
    for a in (2, 0):
        feeds = {"v0": numpy.ones((a, 3, 4), "f"), "v1": numpy.ones((a, 3, 5), "f")}
        found = session.run(feeds)
        assert found["alone"].tolist() == [3 * a, 4, -1]
        assert found["beside"].tolist() == [3 * a, 4, 5]


@pytest.mark.parametrize("bias", [("k",), (None,)])
def test_a_run_refuses_what_the_expansion_would_broadcast(ops, bias):
    f, (x, bias) = values(("n", 4), bias)
    f.create_save("y", f.add(ops.ShiftNode(x, bias)))
    session, ones = Session(f), numpy.ones((2, 4), "f")
    assert session.run({"v0": ones, "v1": ones[0]})["y"].tolist() == [[0.5] * 4] * 2
    with pytest.raises(GraphError, match="Bias: dim 0 is 1, but c is 4 in X"):
        session.run({"v0": ones, "v1": ones[0, :1]})


def test_a_derivative_reads_the_names(ops):
    f, (x, bias) = values(("n", "c"), (4,))
    f.create_save("y", f.add(ops.ShiftNode(x, bias)))
    ones = numpy.ones((1, 4), "f")
    found = run(differentiate(f, "y", ["v0"]), {"v0": ones, "v1": ones[0]})
    assert found["grad_v0"].tolist() == [[0.25] * 4]


def test_an_operator_of_pytorch(ops):
    import torch
    from torch._subclasses import FakeTensorMode

    from nodegen import fx

    shift = fx.register(ops).shift
    assert shift(torch.ones(2, 4), torch.ones(4)).tolist() == [[0.5] * 4] * 2
    assert shift(torch.ones(2), torch.ones(2)).tolist() == [1, 1]
    with FakeTensorMode():
        assert shift(torch.ones(2, 4), torch.ones(4)).shape == (2, 4)
        with pytest.raises(GraphError, match="dim 0 is 1, but c is 4 in X"):
            shift(torch.ones(2, 4), torch.ones(1))


def test_the_docs_show_shapes(ops, defs, capsys):
    assert ops.ConvNode.__doc__.startswith("Convolves.\n\nShapes:\n\n- Input: [n, h,")
    assert ops.SizesNode.definition.inputs[1].shape == ("2 * k", "_", 3)
    cli("docs", defs(DEFINITIONS))
    assert r"shape: \[batch..., c\]" in capsys.readouterr().out


@pytest.mark.slow
def test_the_generated_code_is_typed(ops):
    cache = ("--cache-dir", ROOT / ".mypy_cache")
    python("-m", "mypy", "--strict", *cache, ops.__path__[0], cwd=ROOT, check=True)


def test_a_builder_and_an_amendment(build):
    builder = Builder("built")
    builder.new_node("Last").add_input("X").add_result("with_dims(x, [n])")
    builder.amend_node("Last").add_input("X", shape=[..., "n", 3])
    assert build(builder).LastNode(*values((2, 5, 3))[1]).result.dims == (5,)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ("[n, x]", "4:22: error: 'x' cannot name a dim: it is the input 'X'"),
        ("[y]", "it is the result 'Y'"),
        ("[len]", "it is a builtin"),
        ("[tensor]", "it is a helper"),
        ("[grad]", "it is reserved"),
        ("[alpha]", "the member 'alpha' is of type float, so it is no size"),
        ("[pads]", "write 'pads...'"),
        ("[a..., ...]", "only one '...'"),
        ("[a..., a]", "both with '...' and without"),
        ("[2 * half]", "unknown name 'half'"),
        ("[y.type.rank]", "unknown name 'y'"),
        ("[-1]", "write '_' for a dim of any size"),
        ("[max(a, b)]", "quote the expression"),
        ("n", "expected a list"),
    ],
)
def test_refused_shapes(errors, shape, message):
    found = errors(f"""\
        nodes:
          A:
            inputs:
              X: {{shape: {shape}}}
            members: {{Alpha: float, Pads: ints}}
            results: [Y]
        """)
    assert message in found and found.count("error:") == 1


def test_a_field_cannot_hide_a_dim_of_its_base(errors):
    assert "'n' names a dim of 'A'" in errors("""
        nodes:
          A: {abstract: true, inputs: {X: {shape: [n]}}}
          B: {extends: A, members: {N: int}}
        """)


@pytest.mark.parametrize(
    ("x", "w", "stricter"),
    [
        ("[b, k]", "[k // 2, 3]", ""),
        ("[..., c]", "[c//2, _]", ""),
        ("[n, c]", "[...]", ""),
        ("[n, n]", "[...]", "X"),
        ("[n, c, _]", "[...]", "X"),
        ("[n, c]", "[n // 2, 3]", "W"),
        ("[n, c]", "[c // 2, 4]", "W"),
    ],
)
def test_compat(defs, capsys, x, w, stricter):
    text = "nodes: {A: {inputs: {X: {shape: %s}, W: {shape: %s}}}}"
    old = defs(text % ("[n, c]", "[c // 2, 3]"), "old/acme")
    code = main(["compat", str(old), str(defs(text % (x, w), "new/acme"))])
    assert (
        "".join(re.findall(r"'(\w)' allows fewer", capsys.readouterr().out)) == stricter
    )
    assert code == bool(stricter)
