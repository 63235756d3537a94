"""Runs the planted mistakes and their right twins under many seeds. It takes minutes.

PYTHONPATH=tests/kits python tests/sweeps/planted_sweep.py [FIRST_SEED [COUNT]]
"""

import sys
import tempfile
from pathlib import Path

from nodegen import testing
from planted_kit import mistaken, write_twins


def fails(case, seed):
    try:
        case.run(seed)
    except AssertionError as failure:
        return str(failure)
    return ""


def sweep(folder, seeds):
    right = testing.cases(write_twins(folder / "right", is_right=True))
    wrong = mistaken(testing.cases(write_twins(folder / "wrong", is_right=False)))
    faults = 0
    for seed in seeds:
        alarms = [report for case in right if (report := fails(case, seed))]
        missed = [case.name for case in wrong if not fails(case, seed)]
        caught = f"{len(wrong) - len(missed)} of {len(wrong)} caught"
        print(f"seed {seed}: {caught}, {len(alarms)} false alarms", *missed, flush=True)
        print(*alarms, sep="\n\n", end="\n" * bool(alarms), flush=True)
        faults += len(alarms) + len(missed)
    return faults


if __name__ == "__main__":
    first, count = [*map(int, sys.argv[1:]), *(0, 20)[len(sys.argv) - 1 :]]
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(bool(sweep(Path(scratch), range(first, first + count))))
