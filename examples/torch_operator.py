"""One definition trains in PyTorch, and then runs on a stock onnxruntime.

Needs nodegen's `torch` and `run` extras, and onnxscript. It writes to the current folder.
"""

import os
import sys

import torch

from nodegen import Builder, fx, onnx

builder = Builder("acme", domain="com.acme", uses=["onnx"])
(
    builder.new_node("SoftClip")
    .set_docstring("Squeezes its input into (-limit, limit).")
    .add_input("X")
    .add_member("float", "Limit", default=1.0)
    .add_result("x.type", "Y")
    .expand("onnx.Mul(onnx.Tanh(onnx.Div(x, limit)), limit)")
)
builder.write("acme_ops")
sys.path.insert(0, ".")
ops = fx.register("acme_ops")


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(4, 1)

    def forward(self, x):
        return ops.soft_clip(self.linear(x), limit=2.0)


torch.manual_seed(0)
model, x = Model(), torch.randn(256, 4)
optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
for _ in range(200):
    loss = (model(x) - x.sum(1, keepdim=True).clamp(-2, 2)).square().mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
print(f"loss: {loss:.3f}")

torch.onnx.export(model.eval(), (x,), "model.onnx", dynamic_shapes=[{0: "batch"}])
onnx.save(onnx.load("model.onnx", ["acme_ops"]), "stock.onnx", functions=True)

# onnxruntime sends telemetry unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime  # noqa: E402

x = torch.randn(5, 4)
[y] = onnxruntime.InferenceSession("stock.onnx").run(None, {"x": x.numpy()})
print(f"largest difference: {abs(y - model(x).numpy(force=True)).max():.1e}")
