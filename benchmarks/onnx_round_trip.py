"""Loading, saving and printing the Piper voice model, against onnx-ir."""

import tempfile
from pathlib import Path

import onnx as reference
import onnx_ir
from harness import best_of, print_table, verdict

from nodegen import onnx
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


def files(out: Path) -> None:
    """The edit makes a node read its two operands in the other order."""
    path = piper()
    ours, theirs = onnx.load(path), onnx_ir.load(path)
    our_node = next(node for node in ours.main if isinstance(node, AddNode))
    our_node.a, our_node.b = our_node.b, our_node.a
    their_node = next(node for node in theirs.graph if node.op_type == "Add")
    for index, value in enumerate(their_node.inputs[::-1]):
        their_node.replace_input_with(index, value)
    jobs = {
        "Load": (lambda: onnx.load(path), lambda: onnx_ir.load(path), 0.9),
        "Save after one edit": (
            lambda: onnx.save(ours, out),
            lambda: onnx_ir.save(theirs, out),
            3,
        ),
        "Load and print": (
            lambda: str(onnx.load(path).main),
            lambda: str(onnx_ir.load(path).graph),
            1.8,
        ),
    }
    rows = []
    for name, (our_job, their_job, target) in jobs.items():
        times = best_of(7, our_job, their_job)
        ratio = verdict(times[0] / times[1], target, at_most=True)
        rows.append([name, *(f"{time * 1000:.0f} ms" for time in times), ratio])
    print_table("Piper's file", ["Job", "nodegen", "onnx-ir", "Ratio"], rows)


if __name__ == "__main__":
    round_trip()
    with tempfile.TemporaryDirectory() as folder:
        files(Path(folder) / "out.onnx")
