"""Times `nodegen test` on twelve nodes and twenty rules, from start to exit."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import print_table, timed

DEFS = Path(__file__).parent / "tested_defs"
TARGET = 20


def run(cache: str) -> str:
    command = [sys.executable, "-m", "nodegen", "test", str(DEFS)]
    variables = {**os.environ, "NODEGEN_CACHE_DIR": cache}
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout.splitlines()[-1].partition(" (")[0]


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        for state in ("empty", "filled"):
            seconds, summary = timed(lambda: run(cache))
            verdict = "" if seconds < TARGET else ": MISSED"
            rows.append([state, summary, f"{seconds:.1f} s (under {TARGET}{verdict})"])
    print_table("Twelve nodes and twenty rules", ["Cache", "Result", "Time"], rows)


if __name__ == "__main__":
    main()
