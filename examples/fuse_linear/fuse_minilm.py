"""Fuses MiniLM's linear layers into a node of our own, and runs it on stock onnxruntime.

Needs nodegen's `run` extra and huggingface_hub. It writes to the current folder.
"""

import os
import sys
from pathlib import Path

import numpy
from huggingface_hub import hf_hub_download

from nodegen import Builder, onnx
from nodegen.passes import apply_rules

Builder().load(Path(__file__).parent / "defs").write("fused_ops")
sys.path.insert(0, ".")
import fused_ops  # noqa: E402

# onnxruntime sends telemetry unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime  # noqa: E402

original = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
module = onnx.load(original)
print(apply_rules(module.main, fused_ops.RULES))
onnx.save(module, "fused.onnx")

ids = numpy.array([[101, 7592, 2088, 102]])
feeds = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
before, after = (
    onnxruntime.InferenceSession(path).run(None, feeds)[0]
    for path in (original, "fused.onnx")
)
print(f"largest difference: {abs(before - after).max():.1e}")
