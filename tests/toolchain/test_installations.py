"""The commands in installations other than the usual one, and on damaged scaffolds."""

import contextlib
import importlib.metadata
import os
import sys
import tomllib

import pytest

from kit import cli, nodegen, python

WITHOUT_LIBYAML = """
import sys
sys.modules["yaml._yaml"] = None
from pathlib import Path
from nodegen.cli import main
from nodegen._scaffold._files import Scaffold, existing, write

write(Scaffold("a test", {"name": "acme"}, {"A": {"doc": "010"}}), Path("defs"))
assert existing(Path("defs"))[1] == {"A": {"doc": "010"}}
assert main(["build", "defs", "-o", "out"]) == 0
for bad in (b"nodes: [", b"\\xff", b"\\0", rb'"\\UFFFFFFFF"', b"[" * 999):
    Path("defs/bad.yaml").write_bytes(bad)
    assert main(["docs", "defs"]) == 2
"""


def test_pyyaml_without_libyaml(tmp_path):
    done = python("-c", WITHOUT_LIBYAML, cwd=tmp_path, check=True)
    assert done.stderr.count("bad.yaml:1:") == 5


def test_init_from_an_install_that_has_no_origin(tmp_path, monkeypatch, caplog):
    read_text = importlib.metadata.PathDistribution.read_text

    def without_origin(distribution, name):
        return None if name == "direct_url.json" else read_text(distribution, name)

    monkeypatch.setattr(
        importlib.metadata.PathDistribution, "read_text", without_origin
    )
    assert cli("init", tmp_path) == 0
    assert "not on PyPI" in caplog.text
    project = tomllib.loads((tmp_path / "pyproject.toml").read_text())
    assert project["build-system"]["requires"][1].startswith("nodegen @ file:")
    assert project["project"]["dependencies"][0].startswith("nodegen @ file:")


def test_init_gives_a_local_repository_a_host(tmp_path, monkeypatch):
    read_text = importlib.metadata.PathDistribution.read_text
    origin = '{"url": "file:///src/ng", "vcs_info": {"vcs": "git", "commit_id": "abc"}}'

    def from_git(distribution, name):
        return origin if name == "direct_url.json" else read_text(distribution, name)

    monkeypatch.setattr(importlib.metadata.PathDistribution, "read_text", from_git)
    assert cli("init", tmp_path) == 0
    project = tomllib.loads((tmp_path / "pyproject.toml").read_text())["project"]
    assert project["dependencies"] == ["nodegen @ git+file://localhost/src/ng@abc"]


# As a sitecustomize, so that the processes which nodegen starts lack these too.
ONLY_SPAWN = """
import multiprocessing.context as context, os
del context.ForkContext, context.ForkServerContext, os.fork, os.register_at_fork
del context._concrete_contexts["fork"], context._concrete_contexts["forkserver"]
context.DefaultContext.get_all_start_methods = lambda self: ["spawn"]
import multiprocessing
multiprocessing.get_all_start_methods = lambda: ["spawn"]
"""


@pytest.mark.slow
def test_build_and_test_where_processes_can_only_be_spawned(defs, tmp_path):
    node = "{inputs: [X], results: {Y: x.type}, reference: x}"
    nodes = ", ".join(f"Copy{index}: {node}" for index in range(4))
    defs(f"nodes: {{{nodes}}}")
    (tmp_path / "sitecustomize.py").write_text(ONLY_SPAWN)
    path = os.pathsep.join([str(tmp_path), *sys.path])
    options = {"cwd": tmp_path, "check": True, "PYTHONPATH": path}
    assert (
        "fork"
        in python("-c", "import os; os.fork", **options | {"check": False}).stderr
    )
    nodegen("build", "defs", "-o", "out", **options)
    assert "8 checks passed" in nodegen("test", "defs", "--trials=1", **options).stdout


def test_an_output_whose_name_changes_case(defs, tmp_path, capsys):
    folder = defs("nodes: {A: }")
    templates = defs({"Table.txt.jinja": "rows"}, "templates")
    command = ["build", folder, "-o", tmp_path / "out", "--templates", templates]
    assert cli(*command) == 0
    (templates / "Table.txt.jinja").rename(templates / "table.txt.jinja")
    # A file system that ignores case finds it under both names.
    with contextlib.suppress(FileExistsError):
        (tmp_path / "out/table.txt").hardlink_to(tmp_path / "out/Table.txt")
    assert cli(*command) == 0
    assert "2 files updated" in capsys.readouterr().out
    assert (tmp_path / "out/table.txt").read_text().endswith("rows")


def test_a_definitions_text_cannot_steer_the_terminal(defs, tmp_path, capsys):
    text = r"""nodes: {A: {doc: "one\ec", inputs: [X]}}"""
    old, new = defs(text, "old"), defs("nodes: {B: }", "new")
    templates = defs({"t.txt.jinja": "{{ nodes[0].doc }}"}, "templates")
    for command in (
        ["docs", old],
        ["build", old, "-o", tmp_path / "out", "--templates", templates, "--check"],
        ["build", new, "-o", tmp_path / "out\x1bc"],
    ):
        cli(*command)
        shown = "".join(capsys.readouterr())
        assert "\\x1bc" in shown
        assert "\x1b" not in shown


@pytest.mark.parametrize(
    "text", ["", "nodes: [A]", "nodes: {A: 3}", "nodes: {A: }", "nodes: {A: {op: [b]}}"]
)
def test_scaffolding_over_a_damaged_scaffold(defs, capsys, text):
    files = {
        "dialect.yaml": "dialect: {}",
        "a.yaml": f"# Scaffolded by nodegen\n{text}",
    }
    assert cli("scaffold", "aten", "--ops", "relu", "-o", defs(files)) == 2
    assert "defs" in capsys.readouterr().err
