"""Time per node at two sizes, on the graphs that invite a quadratic pass."""

import gc
import importlib
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from harness import print_table, verdict

from nodegen import Builder, fx
from nodegen.graph import (
    ElemKind,
    Function,
    Module,
    NodeValue,
    OpaqueNode,
    TensorType,
    UnknownType,
    hook_node,
)
from nodegen.passes import apply_rules, differentiate, merge_duplicates
from nodegen_ops import aten, onnx

SCRATCH = tempfile.TemporaryDirectory()
MATRIX = TensorType(ElemKind.FLOAT32, (2, 2))


@cache
def rules(match: str, replace: str, *where: str) -> Any:
    name = f"growth_{rules.cache_info().currsize}"
    builder = Builder(name, uses=["onnx", "aten"])
    builder.new_rule("Rule", match=match, replace=replace, where=where)
    builder.write(Path(SCRATCH.name, name))
    importlib.invalidate_caches()
    return importlib.import_module(name).RULES


def start() -> tuple[Function, NodeValue]:
    f = Module().create_function("main")
    return f, f.create_input("x", MATRIX).result


def nested_maxima(depth: int) -> Callable[[], object]:
    """The graph is fixed; it is the pattern that grows."""
    f, x = start()
    others = [f.create_input(name, MATRIX) for name in "abc"]
    for _ in range(300):
        x = f.add(onnx.MaxNode([*others, x])).max
    pattern = "onnx.Neg(x)"
    for level in range(depth):
        pattern = f"onnx.Max([{pattern}, a{level}, b{level}, c{level}])"
    return partial(apply_rules, f, rules(pattern, "a0", "is_constant(x)"))


def shared_values(count: int) -> Callable[[], object]:
    f, x = start()
    for _ in range(count // 2):
        negated = f.add(onnx.NegNode(x, y_type=MATRIX))
        x = f.add(onnx.SumNode([negated, x], sum_type=MATRIX)).sum
    f.create_save("y", x)
    return partial(differentiate, f, "y", ["x"])


def wide_split(count: int) -> Callable[[], object]:
    f, x = start()
    types = [UnknownType()] * count
    parts = f.add(onnx.SplitNode(x, num_outputs=count, outputs_types=types))
    f.create_save("y", f.add(onnx.ConcatNode(parts.outputs, axis=0)))
    return partial(differentiate, f, "y", ["x"])


def opaque_chain(job: Callable[[Function], object], count: int) -> Callable[[], object]:
    """Each result may alias both inputs, and all of them are written to."""
    f, x = start()
    value = x
    for _ in range(count // 3):
        written = f.add(aten.ReluInplaceNode(f.add(aten.NegNode(x))))
        node = OpaqueNode(
            "hypot",
            [value, written],
            domain="aten",
            result_types=[MATRIX],
            aliases=[0, 1],
        )
        value = f.add(node).results[0]
    f.create_save("y", value)
    return partial(job, f)


def written_cache(match: str, replace: str, count: int) -> Callable[[], object]:
    f, x = start()
    memory = f.add(aten.CloneNode(x))
    for _ in range(count // 4):
        row = f.add(aten.SelectIntNode(memory, dim=0, index=0))
        update = f.add(aten.TanhNode(f.add(aten.NegNode(memory))))
        f.add(aten.AddInplaceTensorNode(row, update))
    f.create_save("y", memory)
    return partial(apply_rules, f, rules(match, replace))


def hook_last(f: Function) -> object:
    return hook_node(f, f.saves[0])


SWAP = "aten.Tanh(aten.Neg(x))", "aten.Neg(aten.Tanh(x))"
OUT_OF_PLACE = "aten.AddInplaceTensor(a, b)", "aten.AddTensor(a, b)"
CASES = [
    ("A pattern of nested commutative nodes", nested_maxima, 1, 4),
    ("`differentiate`, values with two users", shared_values, 1000, 12000),
    ("`differentiate`, a wide Split and Concat", wide_split, 800, 10000),
    (
        "`merge_duplicates`, opaque nodes",
        partial(opaque_chain, merge_duplicates),
        600,
        6000,
    ),
    ("`hook_node`, opaque nodes", partial(opaque_chain, hook_last), 600, 6000),
    (
        "`to_graph_module`, opaque nodes",
        partial(opaque_chain, fx.to_graph_module),
        600,
        6000,
    ),
    ("A rule beside writes to one tensor", partial(written_cache, *SWAP), 600, 6000),
    ("A rule on those writes", partial(written_cache, *OUT_OF_PLACE), 600, 6000),
]


def per_node(prepare: Callable[[int], Callable[[], object]], size: int) -> float:
    """The least CPU time of three runs. The garbage collector would blur the trend."""
    times = []
    for _ in range(3):
        job = prepare(size)
        gc.disable()
        began = time.process_time()
        job()
        times.append(time.process_time() - began)
        gc.enable()
    return min(times) / size


if __name__ == "__main__":
    sys.path.append(SCRATCH.name)
    rows = (
        [
            name,
            f"{small:,} and {large:,}",
            verdict(per_node(make, large) / per_node(make, small), 2, at_most=True),
        ]
        for name, make, small, large in CASES
    )
    print_table("Growth", ["Job", "Nodes", "Time per node"], rows)
