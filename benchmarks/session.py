"""A second `Session.run`, against a prepared onnxruntime session."""

from collections.abc import Callable, Mapping

import numpy
import onnxruntime
from harness import best_of, print_table, verdict

from kit import floats, start
from nodegen import onnx
from nodegen.execute import Session
from nodegen.graph import Function
from nodegen_ops import onnx as ops
from real_models import minilm, minilm_feeds


def one_node() -> Function:
    _, f, x = start(floats("n", 4))
    f.create_save("y", f.add(ops.ReluNode(x)))
    return f


def repeated(count: int, call: Callable[[], object]) -> Callable[[], None]:
    def job() -> None:
        for _ in range(count):
            call()

    return job


def plain_session(f: Function, is_optimised: bool) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    if not is_optimised:
        levels = onnxruntime.GraphOptimizationLevel
        options.graph_optimization_level = levels.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(onnx.to_proto(f).SerializeToString(), options)


def row(name: str, f: Function, feeds: Mapping[str, object], count: int) -> list[str]:
    ours, plain, optimised = Session(f), plain_session(f, False), plain_session(f, True)
    [found], [expected] = ours.run(feeds).values(), plain.run(None, feeds)
    numpy.testing.assert_array_equal(found, expected)
    mine, *theirs = best_of(
        15,
        repeated(count, lambda: ours.run(feeds)),
        repeated(count, lambda: plain.run(None, feeds)),
        repeated(count, lambda: optimised.run(None, feeds)),
    )
    ratios = [verdict(mine / time, 1.5, at_most=True) for time in theirs]
    return [name, f"{mine / count * 1e6:,.1f} µs", *ratios]


def main() -> None:
    rows = [
        row("One Relu", one_node(), {"x": numpy.ones((2, 4), "float32")}, 2000),
        row("MiniLM, 2 x 9 tokens", onnx.load(minilm()).main, minilm_feeds(), 10),
    ]
    header = ["Graph", "Session.run", "To onnxruntime", "With its optimiser on"]
    print_table("A second run of a session", header, rows)


if __name__ == "__main__":
    main()
