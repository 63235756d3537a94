"""Fusing MatMul and Add against onnxscript's rewriter, and the cost of a gradient model."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy
import onnx as reference
import onnx_ir
import onnxruntime
from harness import best_of, print_table, timed, verdict
from joining import joining
from onnxscript.rewriter import pattern

from nodegen import Builder, onnx
from nodegen.graph import ElemKind, Module, TensorType
from nodegen.passes import apply_rules, differentiate
from nodegen_ops import onnx as ops
from real_models import EMBEDDINGS, minilm, minilm_feeds


def layers(nodes: int) -> reference.ModelProto:
    """MatMul, Add, Relu and Tanh, repeated. Each layer has weights of its own."""
    module = Module()
    f = module.create_function("main")
    x: Any = module.create_placeholder("x", TensorType(ElemKind.FLOAT32, (1, 2)))
    for _ in range(nodes // 4):
        w, b = (
            module.create_constant("w", numpy.ones(d, "float32")) for d in ((2, 2), 2)
        )
        x = f.add(ops.AddNode(f.add(ops.MatMulNode(x, w)), b))
        x = f.add(ops.TanhNode(f.add(ops.ReluNode(x))))
    f.create_save("y", x)
    return onnx.to_proto(f)


def with_nodegen(model: reference.ModelProto, rules: Any) -> tuple[float, float]:
    """The time of the rewriting, and of the whole job from proto to proto."""
    loading, module = timed(lambda: onnx.load(model))
    rewriting, report = timed(lambda: apply_rules(module, rules))
    saving, _ = timed(lambda: onnx.to_proto(module))
    assert report.count == len(model.graph.node) // 4
    return rewriting, loading + rewriting + saving


def with_onnxscript(model: reference.ModelProto) -> tuple[float, float]:
    rule = pattern.RewriteRule(
        lambda op, x, w, b: op.Add(op.MatMul(x, w), b),
        lambda op, x, w, b: op.Dense(x, w, b, _domain="com.example.fused"),
        lambda context, x, w, b: w.const_value is not None
        and b.const_value is not None,
    )
    loading, loaded = timed(lambda: onnx_ir.from_proto(model))
    rewriting, count = timed(
        lambda: pattern.RewriteRuleSet([rule], commute=True).apply_to_model(loaded)
    )
    saving, _ = timed(lambda: onnx_ir.to_proto(loaded))
    assert count == len(model.graph.node) // 4
    return rewriting, loading + rewriting + saving


def fusion() -> None:
    """The two take turns, so that noise hits both alike."""
    with tempfile.TemporaryDirectory() as folder:
        Builder().load(Path(__file__).parents[1] / "examples/fuse_linear/defs").write(
            Path(folder, "fused_ops")
        )
        sys.path.append(folder)
        rules, small, large = (
            __import__("fused_ops").RULES,
            layers(20_000),
            layers(80_000),
        )
        rounds = [
            (*with_nodegen(small, rules), *with_onnxscript(small)) for _ in range(5)
        ]
        scaled = min(with_nodegen(large, rules)[0] for _ in range(3))
    rewriting, whole, their_rewriting, their_whole = map(min, zip(*rounds, strict=True))
    jobs = [
        ("Rewriting", rewriting, their_rewriting, 5),
        ("With loading and saving", whole, their_whole, 2),
    ]
    print_table(
        "Fusion on 20,000 nodes",
        ["Job", "nodegen", "onnxscript", "Speed-up"],
        (
            [job, f"{ours:.2f} s", f"{theirs:.2f} s", verdict(theirs / ours, target)]
            for job, ours, theirs, target in jobs
        ),
    )
    growth = verdict(scaled / rewriting / 4, 1.5, at_most=True)
    print(f"\nRewriting, per node, at 80,000 nodes: {growth}")


def gradient_row(batch: int, length: int, models: list[bytes]) -> list[str]:
    feeds = minilm_feeds(batch, length)
    sessions = [onnxruntime.InferenceSession(model) for model in models]
    forward, backward = (best_of(15, lambda s=s: s.run(None, feeds), clock=time.perf_counter)[0] for s in sessions)  # type: ignore[misc]
    return [
        f"{batch} x {length}",
        f"{forward * 1000:.1f} ms",
        f"{backward * 1000:.1f} ms",
        verdict(backward / forward, 4, at_most=True),
    ]


def gradient() -> None:
    f = onnx.load(minilm(), opset=21).main
    models = [
        onnx.to_proto(g).SerializeToString()
        for g in (f, differentiate(f, "last_hidden_state", [EMBEDDINGS]))
    ]
    rows = [gradient_row(*size, models) for size in ((1, 16), (4, 128))]
    print_table(
        "MiniLM on onnxruntime",
        ["Tokens", "Forward", "Forward and gradient", "Ratio"],
        rows,
    )


if __name__ == "__main__":
    fusion()
    joining()
    gradient()
