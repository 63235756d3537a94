"""Time of `nodegen diff` at two sizes, without loading the files."""

import gc
import time
from collections.abc import Callable

from harness import print_table, verdict

from nodegen._diff import changes, report_lines
from nodegen.graph import ElemKind, Function, Module, NodeValue, TensorType
from nodegen_ops import onnx

SIZES = 10_000, 100_000
# Adds about that many nodes, in one of two variants, and gives the output.
Shape = Callable[[Function, NodeValue, int, bool], NodeValue]


def chain(f: Function, x: NodeValue, count: int, is_edited: bool) -> NodeValue:
    for index in range(count):
        alpha = 2.0 if is_edited and index == count // 2 else 1.0
        x = f.add(onnx.EluNode(x, alpha=alpha)).y
    return x


def wide(f: Function, x: NodeValue, count: int, is_edited: bool) -> NodeValue:
    parts = [f.add(onnx.NegNode(x)) for _ in range(count - is_edited)]
    return f.add(onnx.SumNode(parts)).sum


def unused(f: Function, x: NodeValue, count: int, is_edited: bool) -> NodeValue:
    for _ in range(count // 2 - is_edited):
        f.add(onnx.AbsNode(f.add(onnx.NegNode(x))))
    return x


def fused(f: Function, x: NodeValue, count: int, is_edited: bool) -> NodeValue:
    for _ in range(count // 3):
        if is_edited:
            layer = f.add(onnx.GemmNode(x, x, x)).y
        else:
            layer = f.add(onnx.AddNode(f.add(onnx.MatMulNode(x, x)), x)).c
        x = f.add(onnx.ReluNode(layer)).y
    return x


CASES = {
    "A chain of equal nodes, one member changed": chain,
    "Equal operands of one node, one removed": wide,
    "Equal unused pairs, one removed": unused,
    "Equal layers, all fused": fused,
}


def build(shape: Shape, count: int, is_edited: bool) -> Function:
    f = Module().create_function("main")
    x = f.create_input("x", TensorType(ElemKind.FLOAT32, (2, 2)))
    f.create_save("y", shape(f, x.result, count, is_edited))
    return f


def measure(shape: Shape, count: int) -> tuple[float, list[str]]:
    """The least CPU time of two runs. The garbage collector would blur the trend."""
    a, b = build(shape, count, False), build(shape, count, True)
    times = []
    for _ in range(2):
        gc.collect()
        gc.disable()
        began = time.process_time()
        lines = list(report_lines(changes(a, b)))
        times.append(time.process_time() - began)
        gc.enable()
    return min(times), lines


def row(name: str, shape: Shape) -> list[str]:
    (small, _), (large, lines) = (measure(shape, count) for count in SIZES)
    growth = verdict(large / SIZES[1] / (small / SIZES[0]), 2, at_most=True)
    return [name, f"{small:.2f} s", f"{large:.2f} s", growth, str(len(lines))]


if __name__ == "__main__":
    header = ["Graphs", *(f"{n:,} nodes" for n in SIZES), "Time per node", "Lines"]
    print_table("Diff", header, (row(*case) for case in CASES.items()))
