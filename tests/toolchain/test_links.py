"""Builds whose definitions, templates and outputs are reached through links."""

import subprocess
import sys

import pytest

from kit import cli, contents


def node(name):
    return f"nodes: {{{name}: {{inputs: [X]}}}}"


@pytest.fixture(autouse=True)
def project(defs, tmp_path, monkeypatch):
    defs({"a.yaml": node("A")})
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def link(tmp_path):
    def make(name, target):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).unlink(missing_ok=True)
        (tmp_path / name).symlink_to(target)

    return make


def build(*flags):
    return cli("build", "defs", "-o", "out", *flags)


def settle(*flags):
    """The second build is the first that knows which dialects are used."""
    assert [build(*flags), build(*flags)] == [0, 0]


@pytest.mark.parametrize(
    ("target", "included"), [("../lib", "in/part"), ("..", "in/lib/part")]
)
def test_an_edit_to_an_included_file(defs, link, tmp_path, target, included):
    defs({"t.txt.jinja": f"{{% include '{included}' %}}"}, "templates")
    defs({"part": "first"}, "lib")
    link("templates/in", target)
    link("lib/again", ".")
    settle("--templates", "templates")
    defs({"part": "second"}, "lib")
    assert build("--templates", "templates") == 0
    assert (tmp_path / "out/t.txt").read_text().endswith("second")


def test_a_linked_folder_of_definitions_is_read_and_followed(defs, link, tmp_path):
    defs({"b.yaml": node("B")}, "lib")
    link("defs/more", "../lib")
    link("lib/back", "../defs")
    settle()
    defs({"b.yaml": node("C")}, "lib")
    assert build() == 0
    assert "class CNode" in (tmp_path / "out/more_b.py").read_text()
    defs({"b.yaml": "nodes: {C: {imputs: [X]}}"}, "lib")
    assert build() == 2


@pytest.mark.parametrize("target", [".", "..", "sub", "extra", "nowhere"])
def test_a_link_to_nothing_new_changes_nothing(defs, link, tmp_path, target):
    defs({"sub/b.yaml": node("B")})
    build()
    before = contents(tmp_path / "out")
    link("defs/extra", target)
    assert build() == 0
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("jobs: {test: x}", "holds no definitions"),
        ("dialect: {name: other}", "starts another dialect"),
        (node("A"), "defines 'A' again"),
    ],
)
def test_a_foreign_linked_folder_is_named_and_left_out(
    defs, link, caplog, text, reason
):
    defs({"x.yaml": text, "y.yaml": node("Y")}, "lib")
    build()
    link("defs/lib", "../lib")
    assert build("--check") == 0
    assert f"lib/x.yaml {reason}" in caplog.text


def test_a_link_to_a_used_dialect_is_moved(defs, link, tmp_path):
    defs(node("Old"), "v1/base")
    defs(node("New"), "v2/base")
    link("defs/base", "../v1/base")
    uses = "dialect: {uses: [{defs: base, package: base_ops}]}\n"
    defs({"a.yaml": uses + "nodes: {A: {inputs: [X], verify: ['True']}}"})
    settle()
    assert not (tmp_path / "out/base_nodes.py").exists()
    link("current", "v1")
    rule = "nodes: {A: {inputs: [X], results: [Y], expand: base.Old(x)}}"
    defs("nodes: {Old: {inputs: [X], results: [Y]}}", "v1/base")
    (tmp_path / "defs/base").unlink()
    defs({"a.yaml": uses.replace("defs: base", "defs: ../current/base") + rule})
    settle()
    link("current", "v2")
    assert build() == 2


@pytest.mark.parametrize(
    "command",
    [
        "build loop -o out",
        "build defs -o loop",
        "build defs -o loop/out --check",
        "build defs -o out --templates loop",
        "build defs -o looped",
        "build loop -o out --watch",
        "init loop",
        "docs loop",
        "docs defs -o loop",
        "schema -o loop",
        "compat defs loop",
        "scaffold aten --ops relu -o loop",
    ],
)
def test_a_loop_is_bad_input(link, capsys, command):
    link("loop", "loop")
    link("looped/a.py", "a.py")
    assert cli(*command.split()) == 2
    assert "loop" in capsys.readouterr().err


@pytest.mark.parametrize("place", ["out/kept.py", "kept.py"])
def test_a_linked_output_is_written_through_and_outlives_its_link(
    defs, link, tmp_path, place
):
    link("out", "real")
    build()
    (tmp_path / "out/a.py").rename(tmp_path / place)
    link("out/a.py", tmp_path / place)
    defs({"a.yaml": node("B")})
    assert [build(), build("--check")] == [0, 0]
    assert (tmp_path / "out/a.py").is_symlink()
    assert "class BNode" in (tmp_path / place).read_text()
    (tmp_path / "defs/a.yaml").rename(tmp_path / "defs/b.yaml")
    assert build() == 0
    assert not (tmp_path / "out/a.py").is_symlink()
    # Within the output folder it is an orphan like any other.
    assert (tmp_path / place).exists() == (place == "kept.py")


def test_two_outputs_cannot_be_one_file(link, capsys):
    build()
    link("out/a.py", "_defs.py")
    assert build() == 2
    assert "are one file" in capsys.readouterr().err


def test_scaffold_writes_through_a_link(link, tmp_path):
    assert cli("scaffold", "aten", "--ops", "relu", "-o", "aten") == 0
    (tmp_path / "aten/ops_r.yaml").rename(tmp_path / "kept.yaml")
    link("aten/ops_r.yaml", "../kept.yaml")
    assert cli("scaffold", "aten", "--ops", "round", "-o", "aten") == 0
    assert "round" in (tmp_path / "kept.yaml").read_text()


@pytest.mark.slow
def test_watch_follows_links(defs, link, tmp_path):
    defs({"lib/b.yaml": node("B"), "c.yaml": node("C")}, "far")
    defs({"b.yaml": node("F")}, "other")
    link("defs/lib", "../far/lib")
    link("defs/c.yaml", "../far/c.yaml")
    link("defs/loop", ".")
    command = [sys.executable, "-m", "nodegen", "build", "defs", "-o", "out", "--watch"]
    edits = {
        "BNode": lambda: None,
        "DNode": lambda: defs({"lib/b.yaml": node("D")}, "far"),
        "ENode": lambda: defs({"c.yaml": node("E")}, "far"),
        "FNode": lambda: link("defs/lib", "../other"),
    }
    exports = tmp_path / "out/__init__.py"
    with subprocess.Popen(["timeout", "60", *command], stdout=subprocess.PIPE) as watch:
        try:
            for name, edit in edits.items():
                edit()
                assert any(name in exports.read_text() for _ in watch.stdout), name
        finally:
            watch.terminate()
