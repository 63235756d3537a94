"""A first and a second run of a model, against onnxruntime alone."""

import time
import timeit
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy
import onnxruntime
from harness import best_of, print_table, verdict

from kit import floats, start
from nodegen import onnx
from nodegen.execute import Session, run
from nodegen.graph import Function
from nodegen_ops import onnx as ops
from real_models import minilm, minilm_feeds


def one_node() -> Function:
    _, f, x = start(floats("n", 4))
    f.create_save("y", f.add(ops.ReluNode(x)))
    return f


def least_time(call: Callable[[], object], count: int) -> float:
    """Seconds for one call, from the best batch of `count` in a quarter of a second.

    That outlasts the threads of the session before, which spin and slow the first ones.
    """
    timer, end = timeit.Timer(call), time.perf_counter() + 0.25
    times = []
    while time.perf_counter() < end:
        times.append(timer.timeit(count))
    return min(times) / count


def plain_session(
    model: bytes | Path, is_optimised: bool
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    if not is_optimised:
        levels = onnxruntime.GraphOptimizationLevel
        options.graph_optimization_level = levels.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options)


def row(name: str, f: Function, feeds: Mapping[str, object], count: int) -> list[str]:
    ours, model = Session(f), onnx.to_proto(f).SerializeToString()
    plain, optimised = plain_session(model, False), plain_session(model, True)
    [found], [expected] = ours.run(feeds).values(), plain.run(None, feeds)
    numpy.testing.assert_array_equal(found, expected)
    calls = [
        lambda: ours.run(feeds),
        lambda: plain.run(None, feeds),
        lambda: optimised.run(None, feeds),
    ]
    rounds = [[least_time(call, count) for call in calls] for _ in range(9)]
    mine, *theirs = map(min, zip(*rounds, strict=True))
    ratios = [verdict(mine / other, 1.5, at_most=True) for other in theirs]
    return [name, f"{mine * 1e6:,.1f} µs", *ratios]


def first_run_row(name: str, path: Path, feeds: Mapping[str, object]) -> list[str]:
    calls = [
        lambda: list(run(onnx.load(path, lazy=True), feeds).values()),
        lambda: plain_session(path, False).run(None, feeds),
        lambda: plain_session(path, True).run(None, feeds),
    ]
    numpy.testing.assert_allclose(calls[0](), calls[1](), atol=1e-5)
    mine, *theirs = best_of(9, *calls)
    ratios = [verdict(mine / other, 1.2, at_most=True) for other in theirs]
    return [name, f"{mine * 1e3:,.0f} ms", *ratios]


def main() -> None:
    print_table(
        "A lazy load and one run",
        ["Model", "CPU", "To onnxruntime", "With its optimiser on"],
        [first_run_row("MiniLM, 2 x 9 tokens", minilm(), minilm_feeds())],
    )
    rows = [
        row("One Relu", one_node(), {"x": numpy.ones((2, 4), "float32")}, 50),
        row("MiniLM, 2 x 9 tokens", onnx.load(minilm()).main, minilm_feeds(), 1),
    ]
    header = ["Graph", "Session.run", "To onnxruntime", "With its optimiser on"]
    print_table("A second run of a session", header, rows)


if __name__ == "__main__":
    main()
