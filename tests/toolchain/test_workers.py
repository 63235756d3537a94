"""Formatting in other processes, where they start in another way, fail, or die."""

import errno
import multiprocessing
import os
import signal

import pytest

from kit import python
from nodegen.emit import _format

TASKS = list(range(6))


@pytest.fixture
def forking(monkeypatch):
    monkeypatch.setattr(_format, "_can_fork", lambda: True)
    yield
    assert not multiprocessing.active_children()


def makers(function=lambda task: os.getpid()):
    """The processes that did the tasks, each of which was done once."""
    done = list(_format.run_in_workers(function, TASKS, 2))
    assert sorted(task for task, _ in done) == TASKS
    return {process for _, process in done}


@pytest.mark.parametrize("allowed", [0, 1, 2])
def test_forks_are_refused(forking, monkeypatch, allowed):
    fork, permits = os.fork, [True] * allowed

    def limited():
        if not permits:
            raise BlockingIOError(errno.EAGAIN, "no more processes")
        permits.pop()
        return fork()

    monkeypatch.setattr(os, "fork", limited)
    assert len(makers() - {os.getpid()}) == allowed


def test_every_worker_is_killed(forking):
    parent = os.getpid()

    def work(task):
        if task == 2 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return os.getpid()

    assert parent in makers(work)


def test_a_fault_in_the_work_is_raised(forking):
    with pytest.raises(ZeroDivisionError):
        makers(lambda task: 1 / task)


SPAWNING = """
import sys
sys.modules["multiprocessing.synchronize"] = None
from nodegen.cli import main
from nodegen.emit import _format
_format._can_fork = lambda: False
_format._worker_count = lambda sources: 2 if len(sources) > 20 else 1
print("started", flush=True)
code = main(["build", "defs", "-o", "out"])
print(code, "multiprocessing.popen_spawn_posix" in sys.modules)
"""


@pytest.mark.parametrize("is_script", [False, True])
def test_a_build_where_processes_are_spawned(defs, tmp_path, is_script):
    defs("nodes: {A: , B: , C: , D: }")
    (tmp_path / "script.py").write_text(SPAWNING)
    arguments = ["script.py"] if is_script else ["-c", SPAWNING]
    done = python(*arguments, cwd=tmp_path, check=True)
    assert not done.stderr
    assert done.stdout.count("started") == 1
    assert done.stdout.endswith(f"0 {not is_script}\n")
    assert "class DNode" in (tmp_path / "out/nodes.py").read_text()
