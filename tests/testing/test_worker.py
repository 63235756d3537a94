"""Users' code runs in a worker, whose end fails one check and nothing else."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from kit import cli
from nodegen import testing

NODES = """
dialect: {{name: acme, uses: [onnx], imports: [chip]}}
nodes:
  Bad:
    inputs: [X]
    results: {{Y: x.type}}
    reference: {reference}
  Good:
    inputs: [X]
    results: {{Y: x.type}}
    reference: -x
rules:
  Negations:
    match: onnx.Neg(onnx.Neg(Bad(x)))
    replace: Bad(x)
"""
CHIP = """
import ctypes, os, sys, time
import numpy

def loop(x):
    while True: pass

def sleep(x):
    time.sleep(100)

def hog(x):
    parts = []
    while len(parts) < 200:
        parts.append(numpy.ones(10**6))
    return x

def segfault(x):
    ctypes.string_at(0)

def vanish(x):
    os._exit(7)

def leave(x):
    sys.exit(3)

def keep_the_gil(x):
    print("worker", os.getpid(), flush=True)
    ctypes.PyDLL(None).sleep(100)
"""
slow = pytest.mark.slow


@pytest.fixture
def dialect(defs, tmp_path):
    def write(reference, chip=CHIP):
        (tmp_path / "chip.py").write_text(chip)
        return defs(NODES.format(reference=reference))

    return write


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        pytest.param("loop", "ran for over 2 s", marks=slow),
        pytest.param("sleep", "ran for over 2 s", marks=slow),
        pytest.param("hog", "took over 100 MB of memory", marks=slow),
        pytest.param("segfault", "crashed (Segmentation fault", marks=slow),
        pytest.param("vanish", "ended its process with the exit code 7", marks=slow),
        ("leave", "raised SystemExit: 3"),
    ],
)
@pytest.mark.slow
def test_the_check_fails_and_the_others_go_on(
    dialect, monkeypatch, capsys, function, expected
):
    monkeypatch.setenv("NODEGEN_TEST_SECONDS", "2" if "2 s" in expected else "30")
    monkeypatch.setenv("NODEGEN_TEST_MEGABYTES", "100")
    assert (
        cli("test", dialect(f"chip.{function}(x)"), "-k", "types", "--trials", 1) == 1
    )
    printed = capsys.readouterr().out
    assert f"nodes.yaml:4:3: error: Bad: the check 'types' {expected}" in printed
    assert "ok    Good" in printed
    assert function == "vanish" or f"in {function} (" in printed


@slow
def test_a_reference_that_crashes_beside_the_runtime_is_not_excused(dialect):
    case = testing.cases(dialect("chip.vanish(x) if x.ndim == 2 else x"))[-1]
    with pytest.raises(AssertionError, match="Negations: the check 'rule' ended its"):
        case.run(trials=10)


@slow
def test_a_crash_of_the_runtime_costs_only_its_instance(dialect, tmp_path):
    chip = """
import ctypes, pathlib, onnxruntime

def run(session, names, feeds, *more, usual=onnxruntime.InferenceSession.run):
    note = pathlib.Path(__file__).with_name("crashed")
    if not note.exists() or len(note.read_text()) < 2:
        with note.open("a") as file:
            file.write("x")
        exec(compile("ctypes.memset(0, 0, 1)", "onnxruntime_kernel.py", "exec"))
    return usual(session, names, feeds, *more)

onnxruntime.InferenceSession.run = run

def same(x):
    return x
"""
    assert testing.cases(dialect("chip.same(x)", chip))[-1].run(trials=2) > 0
    # Once in the check's own worker, and once with the runtime apart.
    assert (tmp_path / "crashed").read_text() == "xx"


@slow
def test_an_example_that_always_crashes_the_runtime_is_soon_given_up(dialect, tmp_path):
    chip = """
import ctypes, pathlib, onnxruntime

def run(*arguments):
    with pathlib.Path(__file__).with_name("crashed").open("a") as file:
        file.write("x")
    exec(compile("ctypes.memset(0, 0, 1)", "onnxruntime_kernel.py", "exec"))

onnxruntime.InferenceSession.run = run

def same(x):
    return x
"""
    folder = dialect("chip.same(x)", chip)
    with (folder / "nodes.yaml").open("a") as file:
        file.write('    examples: [{x: "float32[2]"}]\n')
    with pytest.raises(AssertionError, match="the runtime crashed"):
        testing.cases(folder)[-1].run(trials=1)
    assert len((tmp_path / "crashed").read_text()) < 5


@slow
def test_an_import_that_ends_the_process_is_bad_input(defs, tmp_path, capsys):
    (tmp_path / "chip.py").write_text("import os\nos._exit(5)")
    nodes = "nodes: {A: {inputs: [X], results: {Y: chip.type_of(x)}}}"
    assert cli("test", defs(f"dialect: {{name: acme, imports: [chip]}}\n{nodes}")) == 2
    assert "importing the dialect acme ended its process" in capsys.readouterr().err


@pytest.mark.slow
def test_only_in_process_runs_users_code_here(dialect, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    chip = "calls = []\ndef f(x):\n    calls.append(x)\n    return x"
    case = testing.cases(dialect("chip.f(x)", chip))[1]
    count = case.run(trials=1)
    assert "chip" not in sys.modules
    assert case.run(trials=1, in_process=True) == count
    assert sys.modules.pop("chip").calls


def test_a_limit_must_be_a_number(dialect, monkeypatch, capsys):
    monkeypatch.setenv("NODEGEN_TEST_SECONDS", "soon")
    assert cli("test", dialect("x")) == 2
    assert "NODEGEN_TEST_SECONDS must be from 1 to" in capsys.readouterr().err


def is_alive(pid):
    try:
        return (
            Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        )
    except OSError:
        return False


@slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_busy_worker_ends_with_the_command(dialect, tmp_path, name):
    folder = dialect("chip.keep_the_gil(x)")
    with subprocess.Popen(
        [sys.executable, "-m", "nodegen", "test", folder, "-k", "Bad.types"],
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        worker = int(command.stderr.readline().split()[1])
        assert is_alive(worker)
        command.send_signal(getattr(signal, name))
        command.wait(20)
    deadline = time.monotonic() + 10
    while is_alive(worker) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_alive(worker)
    assert name == "SIGKILL" or not list(tmp_path.glob("nodegen_test_*"))


@slow
@pytest.mark.skipif(
    not Path("/proc/self/schedstat").exists(), reason="only Linux tells the waiting"
)
def test_waiting_for_a_core_does_not_count(dialect, monkeypatch):
    chip = """
import os, subprocess, sys, time
calls = []

def crowded(x):
    if not calls:
        calls.append(x)
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        spin = "import time\\nend = time.time() + 5\\nwhile time.time() < end: pass"
        rivals = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(3)]
        while any(rival.poll() is None for rival in rivals):
            pass
    return x
"""
    monkeypatch.setenv("NODEGEN_TEST_SECONDS", "3")
    assert testing.cases(dialect("chip.crowded(x)", chip))[1].run(trials=1) > 0
