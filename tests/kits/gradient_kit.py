"""Builds a graph and its twin in PyTorch side by side, and compares their gradients."""

import numpy
import torch

from kit import floats
from nodegen.execute import run
from nodegen.graph import Module
from nodegen.passes import differentiate
from nodegen_ops import onnx as ops


class Graph:
    """The seed also decides whether dims are fixed, open, or hidden with the rank."""

    def __init__(self, seed, opset=21):
        torch.manual_seed(seed)
        self.seed, self.module, self.tensors = seed, Module(), {}
        self.module.opsets[""] = opset
        self.f = self.module.create_function("main")
        self.add = self.f.add

    def hide(self, value):
        return self.add(ops.IdentityNode(value)) if self.seed % 3 == 2 else value

    def input(self, dims, positive=False, hidden=True):
        tensor = (
            torch.rand(tuple(dims)) + 0.5 if positive else 2 * torch.randn(tuple(dims))
        )
        name = f"x{len(self.tensors)}"
        self.tensors[name] = tensor.requires_grad_()
        value = self.module.create_placeholder(
            name, floats(*([None] * len(dims) if self.seed % 3 else dims))
        )
        return self.hide(value) if hidden else value, tensor

    def ints(self, numbers):
        return self.module.create_constant("ints", numpy.asarray(numbers, "int64"))

    def run(self, function):
        return run(function, self.tensors)

    def check(self, value, expected):
        """Random weights on the result keep errors from cancelling in its sum."""
        weights = torch.randn(expected.shape)
        weighted = self.add(
            ops.MulNode(value, self.module.create_constant("weights", weights.numpy()))
        )
        self.f.create_save("y", weighted).output.set_type(floats(*expected.shape))
        gradient = differentiate(self.f, "y", self.tensors)
        wanted = torch.autograd.grad(
            (expected * weights).sum(),
            list(self.tensors.values()),
            materialize_grads=True,
        )
        for (name, found), tensor in zip(
            self.run(gradient).items(), (expected * weights, *wanted), strict=True
        ):
            assert found.shape == tensor.shape, (self.seed, name)
            numpy.testing.assert_allclose(
                found,
                tensor.detach(),
                rtol=2e-3,
                atol=2e-4,
                err_msg=f"{name}, seed {self.seed}",
            )
        return gradient
