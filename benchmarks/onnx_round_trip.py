"""Proto to graph and back, on the Piper voice model."""

import onnx as reference
import onnx_ir
from harness import best_of, print_table, verdict

from nodegen import onnx
from real_models import piper


def main() -> None:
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


if __name__ == "__main__":
    main()
