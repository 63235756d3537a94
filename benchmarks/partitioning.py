"""Time of `partition`, `inline` and `extract` at two sizes."""

import gc
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from harness import print_table, verdict

from nodegen import Builder
from nodegen.graph import ElemKind, Function, Module, Node, TensorType, extract
from nodegen.passes import PartitionReport, inline, partition
from nodegen_ops import onnx

SIZES = 10_000, 100_000
DEFS = Path(__file__).parents[1] / "tests/fixtures/target"
# Takes a graph, and gives the work to time.
Job = Callable[[Function], Callable[[], object]]


def layers(count: int) -> Function:
    """Residual blocks of four nodes, which all read the input."""
    f = Module().create_function("main")
    x = first = f.create_input("x", TensorType(ElemKind.FLOAT32, ("n", 8))).result
    for _ in range(count // 4):
        inner = f.add(onnx.SoftmaxNode(f.add(onnx.MulNode(x, first))))
        x = f.add(onnx.AddNode(f.add(onnx.ReluNode(inner)), x)).c
    f.create_save("y", x)
    return f


def grouped(f: Function, supports: Callable[[Node], bool]) -> PartitionReport:
    group = import_module("target_ops").GroupNode
    return partition(f, supports, lambda args, body: group(args, body=body))


def is_no_softmax(node: Node) -> bool:
    return not isinstance(node, onnx.SoftmaxNode)


def inlining(f: Function) -> Callable[[], object]:
    groups = grouped(f, is_no_softmax).groups
    return lambda: list(map(inline, groups))


def extracting(f: Function) -> Callable[[], object]:
    nodes = list(f)
    return lambda: extract(f, nodes[len(nodes) // 8 * 4 - 1].name)


CASES: dict[str, Job] = {
    "`partition` into one group": lambda f: lambda: grouped(f, lambda node: True),
    "`partition` into groups of three": lambda f: lambda: grouped(f, is_no_softmax),
    "`inline` of those groups": inlining,
    "`extract` of the second half": extracting,
}


def measure(job: Job, count: int) -> float:
    """CPU time. The garbage collector would blur the trend."""
    work = job(layers(count))
    gc.collect()
    gc.disable()
    began = time.process_time()
    work()
    taken = time.process_time() - began
    gc.enable()
    return taken


def row(name: str, job: Job) -> list[str]:
    small = min(measure(job, SIZES[0]) for _ in range(2))
    large = measure(job, SIZES[1])
    growth = verdict(large / SIZES[1] / (small / SIZES[0]), 2, at_most=True)
    return [name, f"{small:.2f} s", f"{large:.2f} s", growth]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Builder().load(DEFS).write(Path(folder, "target_ops"))
        sys.path.insert(0, folder)
        header = ["Job", *(f"{n:,} nodes" for n in SIZES), "Time per node"]
        print_table("Targets", header, (row(*case) for case in CASES.items()))
