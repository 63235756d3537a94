"""Loading, saving and printing the Piper voice model, against onnx-ir."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx as reference
import onnx_ir
from harness import best_of, print_table, timed, verdict

from nodegen import onnx
from nodegen.graph import Module
from nodegen_ops.onnx import AddNode
from real_models import piper


def round_trip() -> None:
    model = reference.load(piper())
    assert onnx.to_proto(onnx.load(model)) == model
    ours, theirs = best_of(
        7,
        lambda: onnx.to_proto(onnx.load(model)),
        lambda: onnx_ir.to_proto(onnx_ir.from_proto(model)),
    )
    row = [
        f"{ours * 1000:.0f} ms",
        f"{theirs * 1000:.0f} ms",
        verdict(theirs / ours, 1.2),
    ]
    print_table(
        "Piper, proto to graph and back", ["nodegen", "onnx-ir", "Speed-up"], [row]
    )


def our_edit() -> Module:
    """Makes a node read its two operands in the other order."""
    module = onnx.load(piper())
    node = next(node for node in module.main if isinstance(node, AddNode))
    node.a, node.b = node.b, node.a
    return module


def their_edit() -> onnx_ir.Model:
    model = onnx_ir.load(piper())
    node = next(node for node in model.graph if node.op_type == "Add")
    for index, value in enumerate(node.inputs[::-1]):
        node.replace_input_with(index, value)
    return model


def cpu_time(prepare: Callable[[], Any], job: Callable[[Any], object]) -> float:
    """Each run gets a new model, so that none gains from what the last one derived."""
    subject = prepare()
    return timed(lambda: job(subject))[0]


def files(out: Path) -> None:
    jobs = {
        "Load": (0.9, (piper, onnx.load), (piper, onnx_ir.load)),
        "Save after one edit": (
            3,
            (our_edit, lambda module: onnx.save(module, out)),
            (their_edit, lambda model: onnx_ir.save(model, out)),
        ),
        "Print": (
            1.8,
            (our_edit, lambda module: str(module.main)),
            (their_edit, lambda model: str(model.graph)),
        ),
    }
    rows = []
    for name, (target, *sides) in jobs.items():
        rounds = [[cpu_time(*side) for side in sides] for _ in range(5)]
        ours, theirs = map(min, zip(*rounds, strict=True))
        times = [f"{seconds * 1000:.0f} ms" for seconds in (ours, theirs)]
        rows.append([name, *times, verdict(ours / theirs, target, at_most=True)])
    print_table("Piper's file, CPU time", ["Job", "nodegen", "onnx-ir", "Ratio"], rows)


if __name__ == "__main__":
    round_trip()
    with tempfile.TemporaryDirectory() as folder:
        files(Path(folder) / "out.onnx")
