"""The commands on models, with bad input and with hostile text."""

import io
import random
import sys
from pathlib import Path

import numpy
import onnx as reference
import pytest

from kit import cli, model_of
from nodegen import onnx
from running_kit import proto, saved

MODEL = """g (float[rows, 2] xin) => (float[rows, 2] out) <float[2] wgt = {1, 2}> {
    [first] mid = LeakyRelu<alpha = 0.5>(xin)
    out = Add(mid, wgt)
}"""
HOSTILE = "\x1b[2J\u202e\x9b\r\nforged"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    saved("m.onnx", MODEL)


def refusal(capsys, command):
    """What a command says as it turns its input down."""
    try:
        code = cli(*command.split())
    except SystemExit as stop:
        code = stop.code
    message = capsys.readouterr().err
    assert code == 2
    assert "unexpected" not in message
    return message


@pytest.mark.parametrize(
    "option",
    ["--seed=-1", "--rtol=nan", "--atol=inf", "--atol=-1", f"--opset={2**70}"],
)
def test_a_bad_number_is_named(capsys, option):
    message = refusal(capsys, f"compare m.onnx m.onnx {option}")
    assert f"argument {option.partition('=')[0]}" in message


def test_too_large_an_input(capsys):
    assert "out of memory" in refusal(capsys, f"hook m.onnx out --dim rows={2**55}")


def test_a_damaged_file_of_feeds(capsys):
    numpy.savez_compressed("good.npz", xin=numpy.ones((99, 2), "float32"))
    data = Path("good.npz").read_bytes()
    for start in range(0, len(data), 7):
        Path("bad.npz").write_bytes(data[:start] + b"\xff" * 7 + data[start + 7 :])
        cli("hook", "m.onnx", "out", "--inputs", "bad.npz")
    messages = capsys.readouterr().err
    assert "bad.npz is not a .npz file" in messages
    assert "unexpected" not in messages


@pytest.mark.parametrize("code", ["raise KeyError('k')", "def", "exit(0)"])
def test_a_dialect_that_cannot_be_imported(capsys, code):
    Path("faulty").mkdir()
    Path("faulty/__init__.py").write_text(code)
    message = refusal(capsys, "show m.onnx --dialect ./faulty")
    assert "importing the dialect './faulty' raised" in message


def test_a_rule_that_raises(capsys):
    Path("rules.yaml").write_text("""
        dialect: {uses: [onnx]}
        rules:
          Stop: {match: "onnx.Add(x, y)", where: ["next(iter(()))"], replace: x}
        """)
    message = refusal(capsys, "rewrite m.onnx --rules rules.yaml -o out.onnx")
    assert "StopIteration" in message
    assert not Path("out.onnx").exists()


COMMANDS = [
    "show bad.onnx",
    "show bad.onnx --list",
    "show bad.onnx -o out.dot",
    "hook bad.onnx first --hook-inputs -o out.npz",
    "hook bad.onnx out -o out.onnx",
    "compare bad.onnx m.onnx",
    "simplify bad.onnx -o out.onnx --opset 19",
]


@pytest.mark.parametrize("word", [b"xin", b"mid", b"rows", b"Add", b"first", b"alpha"])
def test_text_that_is_not_utf8(capsys, word):
    data = Path("m.onnx").read_bytes()
    Path("bad.onnx").write_bytes(data.replace(word, b"\xff" + word[1:]))
    for command in COMMANDS:
        assert f"\\xff{word[1:].decode()}" in refusal(capsys, command)


def test_notes_may_hold_any_bytes(capsys):
    model = proto(MODEL)
    model.doc_string = "note"
    model.metadata_props.add(key="k", value="note")
    Path("bad.onnx").write_bytes(model.SerializeToString().replace(b"note", b"not\xff"))
    assert cli("simplify", "bad.onnx", "-o", "out.onnx", "--verify") == 0
    assert Path("out.onnx").read_bytes().count(b"not\xff") == 2
    assert cli("diff", "m.onnx", "bad.onnx") == 1


@pytest.mark.slow
def test_damaged_models_are_refused_with_a_reason(capsys):
    generator = random.Random(0)
    for _ in range(25):
        data = bytearray(Path("m.onnx").read_bytes())
        data[generator.randrange(len(data))] ^= 1 << generator.randrange(8)
        Path("bad.onnx").write_bytes(data)
        for command in COMMANDS:
            cli(*command.split())
            assert "unexpected" not in capsys.readouterr().err


def hostile_model(op="LeakyRelu"):
    model = proto(MODEL)
    graph = model.graph
    graph.name += HOSTILE
    graph.input[0].type.tensor_type.shape.dim[0].dim_param += HOSTILE
    graph.node[0].name += HOSTILE
    graph.node[0].op_type = op
    graph.node[1].output[0] = graph.output[0].name = f"out{HOSTILE}"
    model.opset_import.add(domain=HOSTILE, version=1)
    return model


@pytest.mark.parametrize("op", ["Elu", f"Elu{HOSTILE}"], ids=["runs", "fails"])
@pytest.mark.parametrize(
    "command",
    [
        "show a.onnx",
        "show a.onnx --list",
        "show a.onnx --around mid",
        "hook a.onnx mid",
        "compare a.onnx b.onnx",
        "compare a.onnx m.onnx",
    ],
)
def test_a_models_text_cannot_steer_the_terminal(capsys, op, command):
    reference.save(hostile_model(op), "a.onnx")
    reference.save(hostile_model(), "b.onnx")
    cli(*command.split())
    shown = "".join(capsys.readouterr())
    assert "\\x1b[2J\\u202e" in shown
    assert shown.replace("\n", "").isprintable()
    assert "\nforged" not in shown


def test_a_listing_holds_only_text():
    lines = str(onnx.load(hostile_model()).main).split("\n")
    assert len(lines) == 6
    assert all(map(str.isprintable, lines))


def test_output_survives_an_ascii_pipe(monkeypatch):
    model = proto(MODEL)
    model.graph.name = "\u03b1"
    reference.save(model, "m.onnx")
    pipe = io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setattr(sys, "stdout", pipe)
    assert cli("show", "m.onnx") == 0
    assert pipe.buffer.getvalue().startswith(b"\\u03b1: 2 nodes")


def test_a_command_needs_no_standard_output(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert cli("simplify", "m.onnx", "-o", "out.onnx") == 0
    assert Path("out.onnx").exists()


@pytest.mark.parametrize("target", ["weights", "m.onnx"])
@pytest.mark.parametrize(
    "command", ["show m.onnx -o link.dot", "hook m.onnx out -o link.npz"]
)
def test_no_output_lands_on_the_model(capsys, command, target):
    model = proto(MODEL)
    weight = reference.numpy_helper.from_array(numpy.float32([1, 2]), "wgt")
    model.graph.initializer[0].CopyFrom(weight)
    options = {"location": "weights", "size_threshold": 0}
    reference.save(model, "m.onnx", save_as_external_data=True, **options)
    Path(command.split()[-1]).symlink_to(target)
    before = Path(target).read_bytes()
    assert "choose another output" in refusal(capsys, command)
    assert Path(target).read_bytes() == before


def test_the_values_do_not_replace_the_feeds(capsys):
    numpy.savez("in.npz", xin=numpy.ones((1, 2), "float32"))
    assert "is the input" in refusal(
        capsys, "hook m.onnx out --inputs in.npz -o in.npz"
    )


def test_a_warning_is_one_escaped_line(capsys):
    saved("m.onnx", "g (float[2] x) => (float[2] y) { mid = own.Odd(x) y = Neg(mid) }")
    assert cli("hook", "m.onnx", "mid", "-o", "cut\x1b\n.onnx") == 0
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith(r"nodegen: warning: cut\x1b\n.onnx does not give the type")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["cut", "m.onnx", "-o", "part.onnx"], "part.onnx: 1 node\n"),
        (["hook", "m.onnx", "y", "-o", "part.onnx"], "part.onnx: 1 node\n"),
        (["show", "m.onnx"], ": 1 node, 0 constants;"),
    ],
)
def test_one_node_is_no_plural(arguments, said, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.onnx").write_bytes(model_of("y = Neg(x)").SerializeToString())
    assert cli(*arguments) == 0
    assert said in capsys.readouterr().out
