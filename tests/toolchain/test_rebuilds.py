"""The cache, and builds that go wrong."""

import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import black
import pytest

from kit import contents, git, python
from nodegen.cli import main
from nodegen.emit import _format

NODEGEN = [sys.executable, "-m", "nodegen"]


def many(count, extra=""):
    node = "  N{}: {{inputs: [X], members: {{A: int}}, results: {{Y: x.type}}}}\n"
    return "nodes:\n" + "".join(map(node.format, range(count))) + extra


def build(folder, out, *flags):
    return main(["build", str(folder), "-o", str(out), *flags])


def fresh(folder, tmp_path):
    copy = shutil.copytree(
        folder, tmp_path / "elsewhere" / folder.name, dirs_exist_ok=True
    )
    build(copy, tmp_path / "elsewhere/out")
    return contents(tmp_path / "elsewhere/out")


def test_one_edit_formats_one_node_and_touches_only_its_files(
    defs, tmp_path, monkeypatch
):
    folder, out = (
        defs({"a.yaml": many(9, "  Z: {doc: old}"), "b.yaml": "nodes: {B: }"}),
        tmp_path / "out",
    )
    build(folder, out)
    times = {path: path.stat().st_mtime_ns for path in out.iterdir()}
    formatted, format_str = [], black.format_str
    monkeypatch.setattr(
        black,
        "format_str",
        lambda s, mode: formatted.append(s) or format_str(s, mode=mode),
    )
    defs({"a.yaml": many(9, "  Z: {doc: new}")})
    build(folder, out)
    assert len(formatted) == 1 and "ZNode" in formatted[0]
    assert [path.name for path in times if path.stat().st_mtime_ns != times[path]] == [
        "a.py"
    ]


def test_with_nothing_changed_nothing_heavy_is_imported(defs, tmp_path):
    folder = defs(many(2))
    build(folder, tmp_path / "out")
    code = f"import sys, nodegen.cli as c; c.main(['build', {str(folder)!r}, '-o', 'out']); print(*sys.modules)"
    assert not {"black", "yaml", "jinja2", "filelock", "numpy"} & set(
        python("-c", code, cwd=tmp_path, check=True).stdout.split()
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:99]),
        lambda path: path.write_bytes(
            path.read_bytes().replace(b"input_field", b"other_field")
        ),
        lambda path: (path.unlink(), path.mkdir()),
    ],
)
def test_a_damaged_cache_changes_nothing(defs, tmp_path, monkeypatch, damage):
    monkeypatch.setenv("NODEGEN_CACHE_DIR", str(tmp_path / "cache"))
    folder, out = defs(many(2)), tmp_path / "out"
    build(folder, out)
    for path in (tmp_path / "cache").iterdir():
        damage(path)
    defs(many(3))
    assert build(folder, out) == 0 and contents(out) == fresh(folder, tmp_path)


@pytest.mark.parametrize("step", ["write_text", "replace"])
def test_a_build_that_is_killed_is_repaired(defs, tmp_path, step):
    folder, out = defs(many(2)), tmp_path / "out"
    build(folder, out)
    (out / "mine.txt").write_text("mine")
    old = contents(out)
    defs(many(3))
    new = fresh(folder, tmp_path) | {"mine.txt": b"mine"}
    code = f"""
import os, pathlib, nodegen.cli
real, calls = pathlib.Path.{step}, iter([1, 1])
pathlib.Path.{step} = lambda *a, **k: real(*a, **k) if next(calls, 0) else os.kill(os.getpid(), 9)
nodegen.cli.main(["build", {str(folder)!r}, "-o", {str(out)!r}])"""
    assert python("-c", code).returncode == -signal.SIGKILL
    assert all((out / name).read_bytes() in (old[name], new[name]) for name in old)
    assert build(folder, out) == 0 and contents(out) == new


@pytest.mark.slow
def test_builds_at_once(defs, tmp_path):
    folder, out = defs(many(40)), tmp_path / "out"
    builds = [
        subprocess.Popen([*NODEGEN, "build", folder, "-o", out]) for _ in range(3)
    ]
    assert [process.wait() for process in builds] == [0, 0, 0]
    assert contents(out) == fresh(folder, tmp_path)


def test_an_unwritable_folder(defs, tmp_path):
    folder, out = defs(many(2)), tmp_path / "out"
    build(folder, out)
    old = contents(out)
    defs(many(3))
    out.chmod(0o555)
    # root may write anywhere, until it gives up that capability.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    done = subprocess.run(
        [*as_user, *NODEGEN, "build", folder, "-o", out], capture_output=True, text=True
    )
    out.chmod(0o755)
    assert done.returncode == 2
    assert f"{out}/__init__.py: Permission denied" in done.stderr
    assert contents(out) == old and build(folder, out) == 0


def test_watch_survives_a_mistake(defs, tmp_path):
    folder, out = defs(many(1)), tmp_path / "out"
    command = ["timeout", "60", *NODEGEN, "build", folder, "-o", out, "--watch"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            for edit, expected in (
                (None, "updated"),
                ("nodes: [", "error:"),
                (many(2), "updated"),
            ):
                if edit:
                    defs(edit)
                assert any(expected in line for line in process.stdout)
        finally:
            process.terminate()
    assert "N1Node" in (out / "nodes.py").read_text()


def test_watch_names_what_git_does_not_track(defs, tmp_path):
    git("init", cwd=tmp_path)
    arguments = ["build", defs(many(1)), "-o", "out", "--watch", "--git"]
    command = ["timeout", "60", *NODEGEN, *arguments]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            _, second = process.stdout.readline(), process.stdout.readline()
        finally:
            process.terminate()
    assert second.startswith("not added to git: out/")


@pytest.mark.parametrize("name", ["acme-ops", "class", "acme_ops"])
def test_an_output_that_cannot_be_imported_gets_a_warning(name, defs, tmp_path):
    done = python("-m", "nodegen", "build", defs(many(1)), "-o", tmp_path / name)
    assert done.returncode == 0 and (tmp_path / name / "nodes.py").exists()
    assert (f"cannot name '{name}'" in done.stderr) == (name != "acme_ops")


def test_the_progress_bar_is_for_terminals_alone(monkeypatch):
    batches = [[]]
    assert _format._with_progress(batches, 1) is batches
    _, terminal = pty.openpty()
    with Path(os.ttyname(terminal)).open("w") as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        bar = _format._with_progress(batches, 1)
        assert bar.total == 1 and list(bar) == batches
