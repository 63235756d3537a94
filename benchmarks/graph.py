"""Building and editing a graph, in nodegen and its peers. Each has a process of its own."""

import contextlib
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

SIZES = {20_000: 7, 200_000: 3}  # nodes -> rounds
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


def bytes_held(contender: Any, groups: int) -> int:
    gc.collect()
    tracemalloc.start()
    graph = contender.build(groups)
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    del graph
    return held


def serve(name: str) -> None:
    """Answers each request on standard input with figures per node."""
    contender = CONTENDERS[name]()
    for line in sys.stdin:
        request, size = line.split()[0], int(line.split()[1])
        if request == "memory":
            figures = {"memory": bytes_held(contender, size // 3) / size}
        else:
            figures = {
                job: s * 1e6 / size
                for job, s in one_round(contender, size // 3).items()
            }
        print(json.dumps(figures), flush=True)


def ask(server: Any, request: str, size: int) -> dict[str, float]:
    print(request, size, file=server.stdin, flush=True)
    return dict(json.loads(server.stdout.readline()))


def measure(servers: dict[str, Any], size: int) -> dict[str, dict[str, float]]:
    """The contenders take turns, so that noise hits all alike."""
    rounds = [
        {name: ask(server, "time", size) for name, server in servers.items()}
        for _ in range(SIZES[size])
    ]
    figures = {
        name: {job: min(r[name][job] for r in rounds) for job in TARGETS}
        for name in servers
    }
    for name, server in (
        servers.items() if size == min(SIZES) else ()
    ):  # tracing is slow
        figures[name] |= ask(server, "memory", size)
    return figures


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
    with tempfile.TemporaryDirectory() as packages, contextlib.ExitStack() as stack:
        Builder().load(Path(__file__).parent / "bench_defs").write(
            Path(packages, "bench_ops")
        )
        pipes: dict[str, Any] = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "text": True,
        }
        env = {**os.environ, "PYTHONPATH": packages}
        servers = {
            name: stack.enter_context(
                subprocess.Popen([sys.executable, __file__, name], env=env, **pipes)
            )
            for name in CONTENDERS
        }
        for size in SIZES:
            figures = measure(servers, size)
            rows = [row(job, figures) for job in figures["nodegen"]]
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
        serve(sys.argv[1])
    else:
        main()
