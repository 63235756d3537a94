"""Rules with several results, against onnxscript's, and where one value has many users.

Only the rewriting is timed, in CPU time.
"""

import importlib
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy
import onnx as reference
import onnx_ir
from harness import print_table, timed, verdict
from onnxscript.rewriter import pattern

from nodegen import Builder, onnx
from nodegen.graph import ElemKind, Function, Module, TensorType
from nodegen.passes import apply_rules
from nodegen_ops import onnx as ops

SQUARE = TensorType(ElemKind.FLOAT32, (2, 2))


def begin() -> tuple[Function, Any]:
    module = Module()
    return module.create_function("main"), module.create_placeholder("x", SQUARE)


def weights(f: Function, *dims: int) -> Any:
    return f.module.create_constant("w", numpy.ones(dims, "float32"))


def blocks(count: int) -> reference.ModelProto:
    """Each block has three projections, a Sin and a Cos, and a sum with two readers."""
    f, x = begin()
    normal = x
    for _ in range(count):
        q, k, v = (f.add(ops.MatMulNode(normal, weights(f, 2, 2))) for _ in "qkv")
        waves = f.add(ops.SinNode(q)), f.add(ops.CosNode(q))
        x = f.add(ops.AddNode(x, f.add(ops.SumNode([*waves, k, v]))))
        normal = f.add(ops.LayerNormalizationNode(x, weights(f, 2))).results[0]
    f.create_save("y", f.add(ops.MulNode(normal, x)))
    return onnx.to_proto(f)


def peer_rule(group: str) -> Any:
    domain = {"_domain": "com.example.joined"}
    # It does not backtrack from a condition, so it cannot join siblings of one kind.
    if group == "trig":
        return pattern.RewriteRule(
            lambda op, x: (op.Sin(x), op.Cos(x)),
            lambda op, x: op.SinCos(x, _outputs=2, **domain),
        )

    def norm(op: Any, x: Any, skip: Any, scale: Any) -> Any:
        total = op.Add(x, skip)
        return op.LayerNormalization(total, scale), total

    return pattern.RewriteRule(
        norm,
        lambda op, x, skip, scale: op.SkipNorm(x, skip, scale, _outputs=2, **domain),
    )


def against_onnxscript(rules: Any, title: str, group: str, count: int) -> list[str]:
    model, rounds = blocks(count), []
    for _ in range(3):
        f, loaded = onnx.load(model).main, onnx_ir.from_proto(model)
        peer = pattern.RewriteRuleSet([peer_rule(group)])
        ours, report = timed(partial(apply_rules, f, rules, group))
        theirs, fired = timed(partial(peer.apply_to_model, loaded))
        assert report.count == fired == count, (report, fired)
        rounds.append((ours, theirs))
    ours, theirs = map(min, zip(*rounds, strict=True))
    times = [f"{seconds * 1000:.1f} ms" for seconds in (ours, theirs)]
    return [f"{title}, {count:,} blocks", *times, verdict(theirs / ours, 5)]


def many_blocks(count: int) -> Function:
    return onnx.load(blocks(count // 3)).main


def fan(count: int, one_in: int = 1) -> Function:
    """One value feeds every MatMul, of which some have constant weights."""
    f, x = begin()
    for index in range(count):
        w = x if index % one_in else weights(f, 2, 2)
        f.create_save(f"y{index}", f.add(ops.MatMulNode(x, w)))
    return f


def tangle(count: int) -> Function:
    """One value feeds every node, and each Mul depends on each Add, so all would be cycles."""
    f, x = begin()
    y = x
    for node_class in (ops.AddNode, ops.MulNode):
        for _ in range(count // 2):
            y = f.add(node_class(x, f.add(ops.NegNode(y))))
    f.create_save("y", y)
    return f


def growth(rules: Any, title: str, group: str, make: Callable[[int], Any]) -> list[str]:
    def seconds(count: int) -> float:
        jobs = (partial(apply_rules, make(count), rules, group) for _ in range(2))
        return min(timed(job)[0] for job in jobs)

    small, large = seconds(2_500), seconds(10_000)
    ratio = verdict(large / small / 4, 1.5, at_most=True)
    return [title, f"{small:.2f} s", f"{large:.2f} s", ratio]


def joining() -> None:
    with tempfile.TemporaryDirectory() as folder:
        definitions = Path(__file__).parents[1] / "tests/fixtures/joined"
        Builder().load(definitions).write(Path(folder, "joined_ops"))
        sys.path.append(folder)
        rules = importlib.import_module("joined_ops").RULES
        print_table(
            "Rules with several results",
            ["Rule", "nodegen", "onnxscript", "Speed-up"],
            [
                against_onnxscript(rules, "Sin and Cos", "trig", 200),
                against_onnxscript(rules, "Sum and norm", "norm", 2_000),
            ],
        )
        cases: list[tuple[str, str, Callable[[int], Any]]] = [
            ("Three users a value", "project", many_blocks),
            ("One value, all users fit", "project", fan),
            ("One value, 1 user in 50 fits", "project", partial(fan, one_in=50)),
            ("One value, each match a cycle", "pair", tangle),
        ]
        print_table(
            "Their growth",
            ["Graph", "2,500 users", "10,000 users", "Per user"],
            (growth(rules, *case) for case in cases),
        )


if __name__ == "__main__":
    joining()
