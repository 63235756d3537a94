"""Times `nodegen test` on twelve nodes and twenty rules, in CPU time with its workers."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import keep_bytecode, print_table, verdict

DEFS = Path(__file__).parent / "tested_defs"
# Nothing else uses this node.
NODE, OLD, NEW = "RmsNorm", "(x * x).mean", "(x**2).mean"
# Release 0.1.0 took 34 times as long for all checks as importing the runtimes.
HALF_OF_THE_RELEASE = 17


def python(*arguments: object) -> tuple[float, str]:
    """Returns the CPU seconds of a process and its children, and what it printed."""
    command = [sys.executable, *map(str, arguments)]
    before = os.times()
    done = subprocess.run(command, capture_output=True, text=True)
    after = os.times()
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return sum(after[2:4]) - sum(before[2:4]), done.stdout


def best(*arguments: object) -> tuple[float, str]:
    return min(python(*arguments) for _ in range(3))


def ran(printed: str) -> dict[str, int]:
    """Counts the checks that were not cached, by node or rule."""
    counts = {}
    for name, checks in re.findall(r"  ok +(\w+) +(.*)", printed):
        if count := len(checks.split(",")) - checks.count("(cached)"):
            counts[name] = count
    return counts


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        keep_bytecode(folder)
        os.environ["NODEGEN_CACHE_DIR"] = f"{folder}/cache"
        defs = shutil.copytree(DEFS, Path(folder, "defs"))
        test = "-m", "nodegen", "test", defs
        one = best(*test, "-k", NODE, "--no-cache")
        imports, _ = best("-c", "import onnx, onnxruntime")
        every = python(*test, "--no-cache")
        again = best(*test)
        file = defs / "nodes.yaml"
        file.write_text(file.read_text().replace(OLD, NEW, 1))
        edited = python(*test)

    def row(job: str, run: tuple[float, str], target: float | None) -> list[str]:
        seconds, counts = run[0], ran(run[1])
        ratio = seconds / imports
        judged = verdict(ratio, target, at_most=True) if target else f"{ratio:.2f}x"
        return [job, str(sum(counts.values())), f"{seconds:.2f} s", judged]

    names = list(ran(edited[1]))
    missed = "" if names == [NODE] else ": MISSED"
    rows = [
        row("All checks", every, HALF_OF_THE_RELEASE),
        row("Again, with nothing changed", again, 0.3),
        row(f"After an edit of {NODE} (ran {', '.join(names)}{missed})", edited, None),
        row("One node, without the cache", one, 3),
    ]
    against = f"Against importing onnx and onnxruntime ({imports:.2f} s)"
    header = ["Run", "Checks run", "CPU time", against]
    print_table("Twelve nodes and twenty rules", header, rows)


if __name__ == "__main__":
    main()
