"""A call of a registered operator, beside the same one written with `custom_op`."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy
import torch
from harness import best_of, print_table, verdict

from nodegen import Builder, fx

CALLS = 2000
DEFS = """
dialect: {name: timed, uses: [onnx]}
nodes:
  Leaky:
    abstract: true
    inputs: [X]
    members: {Alpha: {type: float, default: 0.01}}
    results: {Y: x.type}
    derivative:
      X: onnx.Where(onnx.Greater(x, 0), grad, onnx.Mul(grad, alpha))
  ByReference:
    extends: Leaky
    reference: numpy.where(x > 0, x, alpha * x)
  ByExpansion:
    extends: Leaky
    expand: onnx.Where(onnx.Greater(x, 0), x, onnx.Mul(x, alpha))
  ByKernel:
    extends: Leaky
    reference: numpy.where(x > 0, x, alpha * x)
    kernels: {torch: .fast.leaky}
"""
KERNEL = """
import torch

def leaky(x, *, alpha):
    return torch.where(x > 0, x, alpha * x)
"""
Operator = Callable[..., torch.Tensor]


@torch.library.custom_op("by_hand::leaky", mutates_args=())
def by_hand(x: torch.Tensor, *, alpha: float = 0.01) -> torch.Tensor:
    array = x.numpy(force=True)
    return torch.from_numpy(numpy.where(array > 0, array, alpha * array))


@torch.library.custom_op("by_hand::torch_leaky", mutates_args=())
def torch_by_hand(x: torch.Tensor, *, alpha: float = 0.01) -> torch.Tensor:
    return torch.where(x > 0, x, alpha * x)


def keep(ctx, inputs, keyword_only_inputs, output) -> None:
    ctx.save_for_backward(*inputs)
    ctx.alpha = keyword_only_inputs["alpha"]


def backward(ctx, grad: torch.Tensor) -> torch.Tensor:
    return torch.where(ctx.saved_tensors[0] > 0, grad, grad * ctx.alpha)


by_hand.register_autograd(backward, setup_context=keep)
torch_by_hand.register_autograd(backward, setup_context=keep)


def job(operator: Operator, size: int, mode: str) -> Callable[[], None]:
    x = torch.randn(size, requires_grad=mode != "no gradient")
    grad = torch.ones(size)

    def calls() -> None:
        for _ in range(CALLS):
            y = operator(x, alpha=0.2)
            if mode == "with backward":
                y.backward(grad)

    return calls


def row(name: str, operator: Operator, size: int, mode: str) -> list[str]:
    peer = torch_by_hand if name == "torch" else by_hand
    ours, theirs = best_of(5, job(operator, size, mode), job(peer, size, mode))
    ratio = f"{ours / theirs:.2f}x"
    if name == "reference" and mode != "with backward":
        ratio = verdict(ours / theirs, 2, at_most=True)
    if name == "torch":
        ratio = verdict(ours / theirs, 1.2, at_most=True)
    times = [f"{seconds / CALLS * 1e6:.0f} µs" for seconds in (ours, theirs)]
    return [f"`{name}`", f"{size:,}", mode, *times, ratio]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nodes.yaml").write_text(DEFS)
        Path(folder, "fast.py").write_text(KERNEL)
        Builder().load(folder).write(Path(folder, "timed_ops"))
        sys.path.insert(0, folder)
        ops = fx.register("timed_ops")
        cases = [
            ("reference", ops.by_reference, 4, "no gradient"),
            ("reference", ops.by_reference, 4, "recording for autograd"),
            ("reference", ops.by_reference, 4, "with backward"),
            ("reference", ops.by_reference, 16_384, "no gradient"),
            ("expand", ops.by_expansion, 4, "no gradient"),
            ("torch", ops.by_kernel, 4, "no gradient"),
            ("torch", ops.by_kernel, 4, "recording for autograd"),
            ("torch", ops.by_kernel, 4, "with backward"),
            ("torch", ops.by_kernel, 16_384, "no gradient"),
            ("torch", ops.by_kernel, 16_384, "with backward"),
        ]
        header = ["Kernel", "Elements", "Call", "nodegen", "By hand", "Ratio"]
        print_table("PyTorch operators", header, (row(*case) for case in cases))
