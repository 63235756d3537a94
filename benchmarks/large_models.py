"""The commands on a BERT with 256 MB of inline weights: their peak memory and CPU time.

Each job is a process of its own. A child's peak starts at its parent's, so this one
imports nothing heavy. Name jobs as arguments to measure only those.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from harness import keep_bytecode, print_table, verdict

ROUNDS = 3
NODEGEN = "-m", "nodegen"
MIDDLE = "layer3.out"
PEERS = {
    "onnx.load": "onnx.load('a.onnx')",
    "onnx's load and save": "onnx.save(onnx.load('a.onnx'), 'out.onnx')",
    "extract_model": f"onnx.utils.extract_model('a.onnx', 'out.onnx', ['ids'], ['{MIDDLE}'])",
}


class Job(NamedTuple):
    """A command, and its targets: times the file's size, and times the peer's CPU time."""

    command: str
    memory: float
    peer: str
    time: float
    exit_code: int = 0


JOBS = {
    "show": Job("show a.onnx", 0.35, "onnx.load", 0.9),
    "cut": Job(f"cut a.onnx --to {MIDDLE} -o out.onnx", 0.35, "extract_model", 0.4),
    "diff": Job("diff a.onnx b.onnx", 0.35, "onnx.load", 1.5, exit_code=1),
    "simplify": Job("simplify a.onnx -o out.onnx", 0.35, "onnx's load and save", 0.8),
    "hook": Job(f"hook a.onnx {MIDDLE}", 1.1, "onnx.load", 1.2),
    "compare": Job("compare a.onnx simple.onnx", 1.7, "onnx.load", 1.7),
}


def cost(*arguments: str, exit_code: int = 0) -> tuple[float, int]:
    """The CPU seconds and the peak bytes of Python with these arguments."""
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == exit_code, arguments
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit


def row(name: str, size: int) -> list[str]:
    """The job and its peer take turns, so that noise hits both alike."""
    job, ours, theirs = JOBS[name], [], []
    for _ in range(ROUNDS):
        ours.append(cost(*NODEGEN, *job.command.split(), exit_code=job.exit_code))
        theirs.append(cost("-c", f"import onnx; {PEERS[job.peer]}")[0])
    seconds, peak = min(ours)[0], max(peak for _, peak in ours)
    return [
        name,
        f"{peak / 1e6:.0f} MB",
        verdict(peak / size, job.memory, at_most=True),
        f"{seconds:.2f} s",
        f"{job.peer}, {min(theirs):.2f} s",
        verdict(seconds / min(theirs), job.time, at_most=True),
    ]


def main(names: list[str]) -> None:
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    paths.append(str(Path(__file__).parent))
    os.environ["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths))
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        keep_bytecode(folder)
        cost("-m", "large_bert", "a.onnx", "b.onnx")
        cost(*NODEGEN, "simplify", "a.onnx", "-o", "simple.onnx")
        size = Path("a.onnx").stat().st_size
        print_table(
            f"Commands on a model of {size / 1e6:.0f} MB",
            ["Command", "Peak", "Of the file's size", "CPU", "Peer", "Of the peer's"],
            (row(name, size) for name in names or JOBS),
        )


if __name__ == "__main__":
    main(sys.argv[1:])
