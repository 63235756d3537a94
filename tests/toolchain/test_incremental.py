"""A build after an edit gives what a first build would, and does no more than it must."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy
import pytest

from kit import git, python
from nodegen import Builder
from nodegen._folders import shipped
from nodegen._kernels import evaluate_reference
from nodegen.cli import main
from nodegen.emit import _build, _ruff
from nodegen.graph import ElemKind, GraphError, Module, TensorType

FILES = {
    "pyproject.toml": """
        [tool.nodegen]
        formatter = "black"
        [[tool.nodegen.dialects]]
        defs = "defs"
        out = "out"
        templates = "templates"
        """,
    "templates/names.txt.jinja": "{{ nodes | map(attribute='name') | join(' ') }}",
    "deep/nodes.yaml": "nodes: {Deep: {inputs: [X], results: {Y: x.type}}}",
    "base/aid.py": "ONE = 1\n",
    "base/nodes.yaml": """
        dialect: {imports: [.aid], uses: [{defs: ../deep, package: deep_ops}]}
        nodes:
          Neg: {inputs: [X], results: {Y: x.type}, expand: deep.Deep(x)}
        """,
    "defs/own.py": "TWO = 2\n",
    "defs/more.yaml": "amend: {Twice: {doc: Doubles.}}",
    "defs/nodes.yaml": """
        dialect: {imports: [.own], uses: [{defs: ../base, package: base_ops}]}
        enums:
          Round: [Up, Down]
        nodes:
          Unary:
            abstract: true
            inputs: [X]
            members: {Round: {type: Round, default: Up}}
            results: {Y: x.type}
            reference: x[9] * own.TWO
          Twice: {extends: Unary, expand: base.Neg(x)}
          Same: {extends: Unary, verify: [round == Round.UP]}
        rules:
          Merge:
            match: Same(Twice(x, round="Down"))
            replace: Twice(x)
        """,
}
# The file, its old text and the new, and the exit code of the next build.
EDITS = {
    "a base's field": ("defs/nodes.yaml", "{Round: {", "{B: {type: int, default: 1}, Round: {", 0),
    "a base's name for a field": ("defs/nodes.yaml", "inputs: [X]", "inputs: [Z]", 2),
    "a base": ("defs/nodes.yaml", "Same: {extends: Unary", "Same: {extends: No", 2),
    "an amendment": ("defs/more.yaml", "doc: Doubles.", "commutative: true", 0),
    "a member that a rule lacks": ("defs/more.yaml", "doc: Doubles.", "members: {A: int}", 2),
    "a new case": ("defs/nodes.yaml", "[Up, Down]", "[Even, Up, Down]", 0),
    "a case that a rule names": ("defs/nodes.yaml", "[Up, Down]", "[Up]", 2),
    "a rule": ("defs/nodes.yaml", "replace: Twice(x)", "replace: base.Neg(x)", 0),
    "a used class": ("base/nodes.yaml", "Neg: {", "Neg: {python_name: Minus, ", 0),
    "a used node": ("base/nodes.yaml", "Neg:", "Negate:", 2),
    "a node at two removes": ("deep/nodes.yaml", "Deep:", "Deeper:", 2),
    "a used module": ("base/aid.py", "ONE = 1", "ONE =", 2),
    "a module": ("defs/own.py", "2", "3", 0),
    "a package that hides a module": ("defs/own/__init__.py", "", "TWO = 4\n", 0),
    "a template": ("templates/names.txt.jinja", "' '", "','", 0),
}  # fmt: skip


def tree(folder):
    files = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {p.relative_to(folder): p.read_bytes() for p in files if p.is_file()}


def edit(name, old, new):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    text = path.read_text() if old else ""
    assert old in text
    path.write_text(text.replace(old, new))


@pytest.fixture
def project(defs, tmp_path, monkeypatch):
    monkeypatch.chdir(defs(FILES, "project"))
    monkeypatch.setenv("NODEGEN_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "project"


@pytest.fixture
def with_ruff(project):
    edit("pyproject.toml", "black", "ruff")
    return project


@pytest.mark.parametrize(
    "formatter", ["black", pytest.param("ruff", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("change", EDITS)
def test_an_edit_gives_what_a_cold_build_does(
    project, tmp_path, capsys, change, formatter
):
    edit("pyproject.toml", "black", formatter)
    assert main(["build"]) == 0
    before = tree(project / "out")
    *replacement, code = EDITS[change]
    edit(*replacement)
    assert main(["build"]) == code
    after, errors = tree(project / "out"), capsys.readouterr().err
    assert (after == before) == bool(code) == ("error:" in errors)
    shutil.rmtree(tmp_path / "cache")
    shutil.rmtree("out")
    assert main(["build"]) == code and capsys.readouterr().err == errors
    assert code or tree(project / "out") == after


@pytest.mark.parametrize("formatter", ["black", "ruff"])
def test_a_second_build_reads_no_definitions(project, formatter):
    edit("pyproject.toml", "black", formatter)
    assert main(["build"]) == 0
    code = "import sys, nodegen.cli as c; c.main(['build']); print(*sys.modules)"
    printed = python("-c", code, check=True).stdout
    assert "up to date" in printed and not {"yaml", "jinja2"} & set(printed.split())


def test_an_edit_of_a_used_dialect_during_a_build_is_seen(project, monkeypatch):
    generate = _build.generate

    def edit_meanwhile(*arguments):
        edit("base/nodes.yaml", "Neg:", "Negate:")
        return generate(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(_build, "generate", edit_meanwhile)
        assert main(["build"]) == 0
    assert main(["build"]) == 2


def test_another_version_of_nodegen_builds_again(project, tmp_path):
    copy = shutil.copytree(shipped("nodegen"), tmp_path / "site/nodegen")
    shutil.copytree(shipped("templates"), copy / "templates")
    code = (
        "import sys, nodegen.cli as c; c.main(['build']); print('yaml' in sys.modules)"
    )

    def works():
        done = python("-c", code, check=True, PYTHONPATH=copy.parent)
        return done.stdout.split()[-1] == "True"

    assert works() and not works()
    edit(copy / "__init__.py", '__version__ = "', '__version__ = "1')
    assert works()


def test_builds_leave_one_file_in_the_temporary_folder(with_ruff, monkeypatch):
    Path("temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", os.path.abspath("temp"))
    for out in ("a", "b", "c"):
        assert main(["build", "deep", "-o", out]) == 0
    assert len(os.listdir("temp")) <= 1


def place_in_error(ops):
    x = Module().create_placeholder("x", TensorType(ElemKind.FLOAT32, (2,)))
    with pytest.raises(GraphError, match="the reference of Same") as caught:
        evaluate_reference(ops.SameNode(x), [numpy.ones(2, "float32")])
    return str(caught.value).partition("of Same (")[2].partition(")")[0]


def test_a_comment_moves_the_line_in_an_error_and_changes_no_file(project, monkeypatch):
    name = "lined_ops"
    edit("pyproject.toml", '"out"', f'"{name}"')
    for used in ("deep", "base"):
        assert main(["build", used, "-o", f"{used}_ops"]) == 0
    assert main(["build"]) == 0
    monkeypatch.syspath_prepend(project)
    ops, before = __import__(name), tree(project / name)
    assert place_in_error(ops) == "nodes.yaml:11"
    edit("defs/nodes.yaml", "enums:", "# A comment.\n\nenums:")
    assert main(["build", "--check"]) == 0
    assert place_in_error(ops) == "nodes.yaml"
    assert main(["build"]) == 0 and tree(project / name) == before
    assert place_in_error(ops) == "nodes.yaml:13"
    shutil.rmtree(project / name / "__pycache__")
    assert place_in_error(ops) == "nodes.yaml"
    assert main(["build"]) == 0 and place_in_error(ops) == "nodes.yaml:13"


def test_git_sees_no_change_for_a_comment(project):
    git("init", cwd=project)
    assert main(["build"]) == 0
    git("add", ".", cwd=project)
    edit("defs/nodes.yaml", "enums:", "# A comment.\nenums:")
    assert main(["build"]) == 0
    changed = git("diff", "--name-only", cwd=project).stdout
    assert changed.split() == ["defs/nodes.yaml"]


@pytest.mark.slow
def test_watch_follows_a_change_of_formatter(project):
    edit("defs/odd.yaml", "", DISPUTED)
    command = ["timeout", "60", sys.executable, "-m", "nodegen", "build", "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any("updated" in line for line in process.stdout)
            edit("pyproject.toml", "black", "ruff")
            assert any("updated" in line for line in process.stdout)
        finally:
            process.terminate()
    assert passes_ruff("out")


def passes_ruff(out):
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "--check"]
    return subprocess.run([*command, "--no-cache", out], check=False).returncode == 0


# black leaves the inside of an f-string alone.
DISPUTED = "nodes: {Odd: {methods: 'def f(self): return f\"{1+2}\"'}}"


@pytest.mark.parametrize(
    "build",
    [
        lambda: main(["build"]),
        lambda: main(["build", "defs", "-o", "out"]),
        lambda: Builder().load("defs").write("out"),
    ],
    ids=["listed", "given", "Builder"],
)
def test_the_project_chooses_the_formatter(project, build):
    edit("defs/odd.yaml", "", DISPUTED)
    build()
    assert not passes_ruff("out")
    edit("pyproject.toml", "black", "ruff")
    assert main(["build", "--check"]) == 1
    build()
    assert passes_ruff("out")


def test_ruff_formats_once_and_again_for_another_release(with_ruff, monkeypatch):
    calls, real = [], _ruff._run
    release = "1"

    def run_ruff(command, *arguments):
        calls.append(command)
        return real(command, *arguments) + release

    monkeypatch.setattr(_ruff, "_run", run_ruff)
    assert main(["build"]) == main(["build"]) == 0 and calls.count("format") == 1
    release = "2"
    assert main(["build"]) == 0 and calls.count("format") == 2


def test_ruff_heeds_nothing_around_its_files(with_ruff, monkeypatch):
    edit("defs/odd.yaml", "", DISPUTED)
    edit("dist/ruff.toml", "", "line-length = 20")
    edit("dist/.ignore", "", "*")
    monkeypatch.setattr(tempfile, "tempdir", os.path.abspath("dist"))
    assert main(["build"]) == 0 and passes_ruff("out")


def test_a_missing_ruff(with_ruff, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ruff.__main__", None)
    monkeypatch.setenv("PATH", str(with_ruff))
    assert main(["build"]) == 2 and not Path("out").exists()
    assert "needs ruff: `pip install ruff`" in capsys.readouterr().err


@pytest.mark.parametrize("value", ['"yapf"', '""', "false", '["ruff"]'])
def test_an_unknown_formatter(project, capsys, value):
    edit("pyproject.toml", '"black"', value)
    assert main(["build"]) == 2
    assert 'is "black" or "ruff", not ' in capsys.readouterr().err
