"""`show --around` marks its centre and the edges that it clips."""

import json
import shutil

import onnx as reference
import pytest

from kit import cli, model_of, run

needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
CHAIN = "a = Neg(x) b = Exp(a) c = Add(b, a) d = Tanh(c) e = Abs(d) y = Sub(e, d)"
BRANCHES = """a = Neg(x) b = Exp(x) k = Constant<value = bool {1}>()
    i = If(k) <then_branch = yes () => (float[2, 2] t) { s = Sin(a) t = Add(s, b) },
               else_branch = no () => (float[2, 2] e) { e = Cos(x) }>
    y = Abs(i)"""
WIDE = "h = Neg(x) {} y = Sum({})".format(
    " ".join(
        f"u{n} = {['Abs', 'Exp', 'Sin', 'Cos', 'Tan'][n % 5]}(h)" for n in range(300)
    ),
    ", ".join(f"u{n}" for n in range(300)),
)


@pytest.fixture
def show(tmp_path, capsys):
    def show(nodes, centre, depth, *more):
        path = tmp_path / "m.onnx"
        reference.save(model_of(nodes), path)
        assert cli("show", path, "--around", centre, "--depth", depth, *more) == 0
        text = capsys.readouterr().out.replace(": float32[2, 2]", "")
        return [line.partition("  #")[0] for line in text.splitlines()]

    return show


@pytest.fixture
def draw(show, tmp_path):
    """The centre's kind and the clipped edges, as Graphviz has read them."""

    def draw(*arguments):
        show(*arguments, "-o", tmp_path / "m.dot")
        picture = json.loads(run("dot", "-Tjson0", tmp_path / "m.dot").stdout)
        boxes = picture["objects"]
        titles = [box["label"].split("\\n")[0] for box in boxes]
        [centre] = [titles[box["_gvid"]] for box in boxes if box.get("penwidth")]
        edges = [edge for edge in picture["edges"] if edge.get("style") == "dashed"]
        return centre, sorted((titles[e["tail"]], titles[e["head"]]) for e in edges)

    return draw


def test_listing(show):
    assert show(CHAIN, "d", 1) == [
        "  ... %b comes from Exp",
        "  ... %a comes from Neg",
        "  %c = Add(%b, %a)",
        "> %d = Tanh(%c)",
        "  %e = Abs(%d)",
        "  %y = Sub(%e, %d)",
        "  ... %y goes to output",
    ]


def test_nothing_is_clipped_from_the_whole(show):
    assert not [line for line in show(CHAIN, "c", 9) if "..." in line]


def test_a_read_in_a_body_leads_to_its_node(show):
    lines = show(BRANCHES, "a", 1)
    assert lines[0] == "> %a = Neg(%x)"
    assert "  ... %b comes from Exp" in lines
    assert "      %s = Sin(%a)" in lines
    assert lines[-1] == "  ... %i goes to Abs"


def test_a_centre_in_a_body(show):
    assert show(BRANCHES, "s", 0) == [
        "in yes, a body of If 'if':",
        "  ... %a comes from Neg",
        "> %s = Sin(%a)",
        "  ... %s goes to Add",
    ]


def test_many_edges_are_counted(show):
    counts = "60 Abs, 60 Exp, 60 Sin, 120 more"
    assert show(WIDE, "h", 0)[1:] == [f"  ... %h goes to {counts}"]
    assert show(WIDE, "y", 0)[0] == f"  ... 300 operands come from {counts}"


@needs_dot
def test_pictures(draw):
    assert draw(CHAIN, "d", 1) == (
        "Tanh",
        [("Sub", "to output"), ("from Exp", "Add"), ("from Neg", "Add")],
    )
    assert draw(BRANCHES, "s", 0) == ("Sin", [("Sin", "to Add"), ("from Neg", "Sin")])
    counts = "60 Abs, 60 Exp, 60 Sin, 120 more"
    assert draw(WIDE, "h", 0) == ("Neg", [("Neg", f"to {counts}")])
    assert draw(WIDE, "y", 0)[1] == [("Sum", "to output"), (f"from {counts}", "Sum")]


def test_names_in_bodies_are_found_as_hook_finds_them(show, tmp_path, capsys):
    twice = """k = Constant<value = bool {1}>()
        y = If(k) <then_branch = yes () => (float[2, 2] wave) { wave = Sin(x) },
                   else_branch = no () => (float[2, 2] wave) <float two = {2}> {
                       wave = Mul(x, two) }>"""
    assert "> %wave = Sin(%x)" in show(twice, "if/yes/wave", 0)
    for name, advice in (
        ("wave", "'if/yes/wave'"),
        ("waves", "did you mean 'wave'"),
        ("two", "name a node that reads it"),
    ):
        assert cli("show", tmp_path / "m.onnx", "--around", name) == 2
        assert advice in capsys.readouterr().err
