"""An operator beside its twin in PyTorch, and the awkward points at which to compare them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy
import onnxruntime
import torch

from nodegen import onnx
from nodegen.graph import ElemKind, Module, TensorType
from nodegen.passes import differentiate
from nodegen_ops import onnx as ops

SIZES = {"n": 2, "c": 4, "h": 5, "w": 3, "k": 3, "m": 2}

# The numbers that each kind of point draws its elements from.
VALUES = {
    "zeros": [0],
    "constant": [0.7],
    "ties": [-1, 0, 1],
    "kinks": [-3, -0.5, 0, 0.5, 3],
    "large": [-1e4, -100, -20, 20, 100, 1e4],
    "huge": [-1e30, -1e15, 1e15, 1e30],
    "masked": [-numpy.inf, -numpy.inf, 1, 2],
    "all masked": [-numpy.inf],
}


@dataclass
class Case:
    """`inputs` has a word for each input, of a character for each dim, or a constant.

    A letter is a dim that may vary, a digit is a fixed one, and "." is a scalar.
    """

    op: str
    inputs: list
    twin: Callable
    members: dict = field(default_factory=dict)

    @property
    def words(self):
        return [word.strip(".") for word in self.inputs if isinstance(word, str)]

    @property
    def letters(self):
        return [letter for letter in SIZES if letter in "".join(self.words)]

    def shapes(self, sizes):
        return [
            [int(dim) if dim.isdigit() else sizes[dim] for dim in word]
            for word in self.words
        ]

    def function(self, sizes, hides_rank=False):
        """Gives `y`, the operator's result times the input `seed`."""
        cls = getattr(ops, f"{self.op}Node")
        module = Module()
        module.opsets[""] = max(cls.definition.since or 1, 21)
        f = module.create_function("main")
        shapes, operands = iter(self.shapes(sizes)), []
        for item in self.inputs:
            if isinstance(item, str):
                type = TensorType(ElemKind.FLOAT32, next(shapes))
                item = f.create_input(f"x{len(f.inputs)}", type)
                if hides_rank:
                    item = f.add(ops.IdentityNode(item))
            elif item is not None:
                item = module.create_constant("fixed", numpy.asarray(item))
            operands.append(item)
        if cls.definition.inputs[0].variadic:
            operands = [operands]
        result = f.add(cls(*operands, **self.members)).results[0]
        f.create_save("result", result)
        seed = f.create_input("seed", TensorType(ElemKind.FLOAT32, None))
        f.create_save("y", f.add(ops.MulNode(result, seed)))
        return f

    def gradient(self, sizes, hides_rank=False):
        f = self.function(sizes, hides_rank)
        if not hides_rank:
            onnx.infer_types(f.module)
        return differentiate(f, "y", [f"x{i}" for i in range(len(self.words))])

    def point(self, sizes, values, seed=0, is_steep=False):
        """The feeds, and PyTorch's result and gradients there.

        `is_steep`: the gradient that arrives is infinite, as that of a root is at 0.
        """
        generator = numpy.random.default_rng(seed)
        tensors = [
            torch.tensor(generator.choice(values, shape), dtype=torch.float32)
            for shape in self.shapes(sizes)
        ]
        feeds = {f"x{i}": tensor.numpy() for i, tensor in enumerate(tensors)}
        result = self.twin(*(tensor.requires_grad_() for tensor in tensors))
        feeds["seed"] = generator.uniform(0.5, 2, result.shape).astype("float32")
        if is_steep:
            feeds["seed"][...] = numpy.inf
        gradients = torch.autograd.grad(
            result, tensors, torch.tensor(feeds["seed"]), materialize_grads=True
        )
        return feeds, result.detach().numpy(), [g.numpy() for g in gradients]


def session(function):
    """One session serves many points, which is quicker than `run`."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    model = onnx.to_proto(function).SerializeToString()
    return onnxruntime.InferenceSession(model, options)


def assert_same_where_finite(session, point, message=""):
    """Where PyTorch has no finite gradient, there is nothing to follow."""
    feeds, _, wanted = point
    _result, _y, *found = session.run(None, feeds)
    for ours, theirs in zip(found, wanted, strict=True):
        assert ours.shape == theirs.shape, message
        finite = numpy.isfinite(theirs)
        numpy.testing.assert_allclose(
            ours[finite], theirs[finite], rtol=2e-3, atol=2e-4, err_msg=message
        )
