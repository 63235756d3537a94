"""Building and editing a graph, in nodegen and its peers. Each has a process of its own."""

import gc
import json
import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path
from typing import Any

from graph_contenders import CONTENDERS
from harness import print_table, timed, verdict

SIZES = {20_000: 7, 200_000: 2}  # nodes -> rounds
TARGETS = {"build": 3, "clone": 3, "walk": 1.3, "replace": 1.2}
MEMORY_TARGET = 0.7


def one_round(contender: Any, groups: int) -> dict[str, float]:
    build, graph = timed(lambda: contender.build(groups))
    walk, edges = min(timed(lambda: contender.walk(graph)) for _ in range(3))
    clone, twin = timed(lambda: contender.clone(graph))
    assert contender.walk(twin) == edges >= 5 * groups
    getattr(contender, "discard", id)(twin)
    del twin
    replace, left = timed(lambda: contender.replace(graph))
    assert 0 <= left - 2 * groups <= 3  # some count inputs and outputs as nodes
    return {"build": build, "clone": clone, "walk": walk, "replace": replace}


def measure(name: str, size: int) -> dict[str, float]:
    contender, groups = CONTENDERS[name](), size // 3
    rounds = [one_round(contender, groups) for _ in range(SIZES[size])]
    figures = {job: min(r[job] for r in rounds) * 1e6 / size for job in TARGETS}
    gc.collect()
    tracemalloc.start()
    graph = contender.build(groups)
    gc.collect()
    figures["memory"] = tracemalloc.get_traced_memory()[0] / size
    del graph
    return figures


def in_subprocess(name: str, size: int, packages: str) -> dict[str, float]:
    command = [sys.executable, __file__, name, str(size)]
    output = subprocess.check_output(
        command, env={**os.environ, "PYTHONPATH": packages}
    )
    return dict(json.loads(output))


def row(job: str, figures: dict[str, dict[str, float]]) -> list[str]:
    ours, *peers = (figures[name][job] for name in CONTENDERS)
    if job == "memory":
        cells = [f"{value:.0f}" for value in (ours, *peers)]
        return [
            "memory, bytes",
            *cells,
            verdict(ours / min(peers), MEMORY_TARGET, at_most=True),
        ]
    cells = [f"{value:.2f}" for value in (ours, *peers)]
    return [f"{job}, µs", *cells, verdict(min(peers) / ours, TARGETS[job])]


def main() -> None:
    from nodegen import Builder

    ours = []
    with tempfile.TemporaryDirectory() as packages:
        Builder().load(Path(__file__).parent / "bench_defs").write(
            Path(packages, "bench_ops")
        )
        for size in SIZES:
            figures = {name: in_subprocess(name, size, packages) for name in CONTENDERS}
            rows = [row(job, figures) for job in (*TARGETS, "memory")]
            print_table(
                f"{size:,} nodes", ["Per node", *CONTENDERS, "Against the best"], rows
            )
            ours.append(figures["nodegen"])
    growth = [
        [job, verdict(ours[1][job] / ours[0][job], 2, at_most=True)] for job in TARGETS
    ]
    print_table(
        "nodegen's time per node, large against small", ["Job", "Ratio"], growth
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(measure(sys.argv[1], int(sys.argv[2]))))
    else:
        main()
