"""`nodegen test` runs a check again if and only if something that it reads has changed."""

import re

import pytest

from kit import cli, nodegen

FILES = {
    "low/nodes.yaml": """\
dialect: {name: low}
nodes:
  Flip: {inputs: [X], results: {Y: x.type}, reference: 0 - x}
""",
    "defs/nodes.yaml": """\
dialect:
  name: acme
  uses: [{defs: ../low, package: cached_low}]
  imports: [chip, .own]
nodes:
  Base: {abstract: true, inputs: [X], results: {Y: x.type}}
  Inner: {extends: Base, reference: x * 1}
  Outer: {inputs: [X], results: {Y: x.type}, reference: x, expand: Inner(x)}
  Hidden: {inputs: [X], results: {Y: x.type}, reference: +x}
  Indirect: {inputs: [X], results: {Y: x.type}, expand: chip.hidden(x)}
  Lone: {inputs: [X], results: {Y: x.type}, reference: own.same(chip.scaled(x))}
rules:
  Flips: {match: low.Flip(low.Flip(x)), replace: Outer(x)}
""",
    "defs/own.py": "def same(x):\n    return x\n",
    "chip.py": """\
import os, pathlib, sys

def hidden(x):
    found = (vars(module).get("HiddenNode") for module in list(sys.modules.values()))
    return next(filter(None, found))(x)

def scaled(x):
    import lazy
    try:
        import optional
    except ImportError:
        pass
    assert not os.environ.get("CHIP_BROKEN") and len(os.listdir("tables")) < 9
    return x * lazy.ONE * int(pathlib.Path("table.txt").read_text())
""",
    "lazy.py": "ONE = 1\n",
    "table.txt": "1",
    "tables/first.txt": "",
}
ALL = {"Inner", "Outer", "Hidden", "Indirect", "Lone", "Flips"}
slow = pytest.mark.slow


@pytest.fixture
def ran(defs, tmp_path, monkeypatch, capsys):
    """Runs the command, and gives the nodes and rules with a check that was not cached."""
    defs(FILES, ".")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NODEGEN_CACHE_DIR", str(tmp_path / "cache"))

    def run(*options, code=0):
        assert cli("test", "defs", "--trials", 1, *options) == code
        rows = re.findall(r"\d/\d  \S+ +(\w+) +(.*)", capsys.readouterr().out)
        return {n for n, row in rows if row.count("(cached)") <= row.count(",")}

    assert run() == ALL
    return run


def edit(name, old, new):
    with open(name) as file:
        text = file.read()
    assert old in text
    with open(name, "w") as file:
        file.write(text.replace(old, new))


@pytest.mark.slow
def test_an_edit_runs_the_checks_that_reach_it(ran):
    assert not ran()
    edit("defs/nodes.yaml", "nodes:\n", "# Every line moves.\nnodes:\n")
    assert not ran()
    edit("defs/nodes.yaml", "x * 1", "1 * x")
    assert ran() == {"Inner", "Outer", "Flips"}
    assert not ran()


@slow
def test_an_edit_reaches_subclasses_and_what_python_builds(ran):
    edit(
        "defs/nodes.yaml", "abstract: true", "abstract: true, verify: [x.type.rank < 9]"
    )
    assert ran() == {"Inner", "Outer", "Flips"}
    edit("defs/nodes.yaml", "+x", "x + 0")
    assert ran() == {"Hidden", "Indirect"}


@slow
def test_a_failure_is_never_cached(ran):
    edit("defs/nodes.yaml", "x * 1", "x * 2")
    assert ran(code=1) == {"Inner", "Outer", "Flips"}
    assert ran(code=1) == {"Outer"}


@slow
@pytest.mark.parametrize(
    ("name", "reader"),
    [
        ("defs/own.py", "Lone"),
        ("chip.py", "Lone"),
        ("lazy.py", "Lone"),
        ("table.txt", "Lone"),
        ("tables/second.txt", "Lone"),
        ("optional.py", "Lone"),
        ("low/nodes.yaml", "Flips"),
    ],
)
def test_a_file_that_a_check_reads_counts(ran, name, reader):
    with open(name, "a") as file:
        file.write("\n")
    assert reader in ran()


@slow
def test_an_environment_variable_counts_if_it_was_read(ran, monkeypatch):
    monkeypatch.setenv("CHIP_UNREAD", "1")
    assert not ran()
    monkeypatch.setenv("CHIP_BROKEN", "1")
    assert "Lone" in ran(code=1)


@slow
def test_the_options_count(ran):
    assert ran("--no-cache") == ALL
    assert ran("--seed", 1) == ALL
    assert ran("--seed", 1, "--trials", 2) == ALL


@slow
def test_a_cache_that_is_damaged_or_cannot_be_written_is_harmless(
    ran, tmp_path, monkeypatch
):
    for file in (tmp_path / "cache").iterdir():
        file.write_bytes(file.read_bytes()[:-9])
    assert ran() == ALL
    monkeypatch.setenv("NODEGEN_CACHE_DIR", str(tmp_path / "table.txt" / "cache"))
    assert ran() == ALL


@slow
def test_another_check_of_a_shipped_dialect_runs_beside_a_cached_one(capsys):
    assert cli("test", "glow", "-k", "Relu.copies", "--trials", 1) == 0
    assert (
        cli("test", "glow", "-k", "Relu.copies", "-k", "Tanh.copies", "--trials", 1)
        == 0
    )
    assert capsys.readouterr().out.count("(cached)") == 1


@slow
def test_the_digests_are_the_same_in_every_process(defs):
    nodes = "nodes: {A: {inputs: [X], results: {Y: x.type}, reference: x}}"
    folder = defs(f"dialect: {{uses: [onnx]}}\n{nodes}")
    nodegen("test", folder, "--trials", 1, PYTHONHASHSEED=1)
    edit(folder / "nodes.yaml", "nodes:", "# A comment.\nnodes:")
    again = nodegen("test", folder, "--trials", 1, PYTHONHASHSEED=2)
    assert "copies (cached), types (cached)" in again.stdout
