"""Loading exported programs, and scaffolding all of ATen."""

import copy
import sys
import tempfile
from pathlib import Path

import numpy
from harness import best_of, print_table, timed, verdict
from toolchain import python

from nodegen import fx
from torch_models import MODELS, exported


def load_row(name: str) -> list[str]:
    _, program, _ = exported(name, small=False)
    weights = {c.name: c.payload for c in fx.load(program).constants}
    shared = [
        numpy.shares_memory(weights[n], t.detach().numpy())
        for n, t in program.state_dict.items()
        if n in weights
    ]
    ours, theirs = best_of(
        7, lambda: fx.load(program), lambda: copy.deepcopy(program.graph)
    )
    cells = [
        f"{ours * 1000:.1f} ms",
        f"{theirs * 1000:.1f} ms",
        verdict(ours / theirs, 3, at_most=True),
    ]
    return [name, *cells, f"{shared.count(False)} of {len(shared)}"]


def all_of_aten_row(folder: Path) -> list[str]:
    defs, out = folder / "defs", folder / "all_aten"
    use = f"import sys; sys.path.append({str(folder)!r}); import all_aten as a; from all_aten import *"
    commands = (
        ("-m", "nodegen", "scaffold", "aten", "--all", "-o", defs),
        ("-m", "nodegen", "build", defs, "-o", out),
        ("-c", use),
    )
    seconds = [timed(lambda command=command: python(*command))[0] for command in commands]  # type: ignore[misc]
    sys.path.append(str(folder))
    return [
        str(len(__import__("all_aten").NODE_DEFS)),
        *(f"{s:.1f} s" for s in seconds),
    ]


def main() -> None:
    header = [
        "Raw export",
        "`fx.load`",
        "`deepcopy` of the graph",
        "Ratio",
        "Weights copied",
    ]
    print_table("Loading a program", header, map(load_row, MODELS))
    with tempfile.TemporaryDirectory() as folder:
        row = all_of_aten_row(Path(folder))
    print_table(
        "All of ATen",
        ["Operators", "Scaffold", "Cold build", "First import of every class"],
        [row],
    )


if __name__ == "__main__":
    main()
