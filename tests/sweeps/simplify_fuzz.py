"""Random graphs of the operators that the simplifier's rules are about.

PYTHONPATH=tests/kits python tests/sweeps/simplify_fuzz.py FIRST_SEED COUNT
"""

import sys
from random import Random

import numpy
import onnx as reference
from onnx import TensorProto, helper, numpy_helper

from opset_sweep import attempt, by_runtime, is_valid
from simplify_kit import assert_same, noise, simplified

# A node is kept only if it runs at the first two.
SIZES = [(2, 3), (4, 6), (1, 1), (3, 3), (0, 2), (2, 0), (0, 0), (0, 1)]
KINDS = [
    TensorProto.FLOAT,
    TensorProto.DOUBLE,
    TensorProto.INT32,
    TensorProto.INT64,
    TensorProto.BOOL,
]
TO_THE_END = 2**63 - 1


class Grower:
    """Adds nodes to a graph with the input `x: float[n, 2, m, 1]`."""

    def __init__(self, seed):
        self.rng = Random(seed)
        self.opset = self.rng.choice([11, 13, 15, 18, 21])
        self.nodes, self.weights, self.count = [], [], 0
        self.feeds = [{"x": noise(n, 2, m, 1) * 2} for n, m in SIZES]
        # As they are at the first sizes.
        self.arrays = {"x": self.feeds[0]["x"]}

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def constant(self, data, kind="int64"):
        tensor = numpy_helper.from_array(numpy.asarray(data, kind), self.name())
        if self.rng.random() < 0.5:
            return self.node("Constant", value=tensor)
        self.weights.append(tensor)
        return tensor.name

    def node(self, op, *inputs, **members):
        self.nodes.append(helper.make_node(op, inputs, [self.name()], **members))
        return self.nodes[-1].output[0]

    def with_axes(self, op, x, axes):
        if self.opset < 13:
            return self.node(op, x, axes=axes)
        return self.node(op, x, self.constant(axes))

    def axis(self, rank):
        return self.rng.randrange(-rank, max(rank, 1))

    def dim(self, x):
        """One dim of `x`, as a list, the way in which exporters compute it."""
        index = self.constant(self.axis(self.arrays[x].ndim))
        size = self.node("Gather", self.node("Shape", x), index)
        return self.with_axes("Unsqueeze", size, [0])

    def entry(self, x, numbers):
        if self.rng.random() < 0.5:
            return self.dim(self.rng.choice([x, "x"]))
        return self.constant([self.rng.choice(numbers)])

    def entries(self, x, numbers, count):
        return self.node(
            "Concat", *(self.entry(x, numbers) for _ in range(count)), axis=0
        )

    def reshape(self, x, array):
        count, members = self.rng.randint(1, 4), {}
        if self.opset >= 14 and self.rng.random() < 0.3:
            members["allowzero"] = 1
        shape = self.entries(x, [-1, -1, 0, 1, 2], count)
        return self.node("Reshape", x, shape, **members)

    def flatten(self, x, array):
        return self.node("Flatten", x, axis=self.axis(array.ndim))

    def expand(self, x, array):
        count = self.rng.randint(1, array.ndim + 1)
        return self.node("Expand", x, self.entries(x, [1, 1, 1, 2], count))

    def unsqueeze(self, x, array):
        return self.with_axes("Unsqueeze", x, [self.axis(array.ndim + 1)])

    def squeeze(self, x, array):
        return self.with_axes("Squeeze", x, [self.axis(array.ndim)])

    def transpose(self, x, array):
        order = self.rng.sample(range(array.ndim), array.ndim)
        return self.node("Transpose", x, perm=self.rng.choice([order, None]) or None)

    def slice(self, x, array):
        start = self.constant([self.rng.choice([0, 0, 1, -1])])
        stride = self.rng.choice([1, 1, 1, -1, 2])
        # Backwards, onnxruntime and the specification differ about the largest end.
        far = TO_THE_END if stride > 0 else -TO_THE_END
        end, step = self.entry(x, [far, far, 2, -1, 5]), self.constant([stride])
        axis = self.constant([self.axis(array.ndim)])
        return self.node("Slice", x, start, end, axis, step)

    def concat(self, x, array):
        parts = [x, *self.rng.choices([*self.arrays][-3:], k=self.rng.randint(0, 2))]
        self.rng.shuffle(parts)
        return self.node("Concat", *parts, axis=self.axis(array.ndim))

    def cast(self, x, array):
        return self.node("Cast", x, to=self.rng.choice(KINDS))

    def arithmetic(self, x, array):
        shape = [self.rng.choice([1, 1, 2]) for _ in range(self.rng.randint(0, 4))]
        data = self.rng.choice([numpy.zeros(shape), numpy.ones(shape), noise(*shape)])
        operands = [x, self.constant(data, array.dtype)]
        self.rng.shuffle(operands)
        return self.node(self.rng.choice(["Add", "Sub", "Mul"]), *operands)

    def unary(self, x, array):
        return self.node(self.rng.choice(["Identity", "Relu", "Neg", "Shape"]), x)

    def clip(self, x, array):
        bounds = [self.constant(self.rng.randint(-2, 2), array.dtype) for _ in "ab"]
        return self.node("Clip", x, *(self.rng.choice([b, ""]) for b in bounds))

    def pad(self, x, array):
        amounts = self.rng.choices([0, 0, 0, 0, 1, -1], k=2 * array.ndim)
        return self.node("Pad", x, self.constant(amounts))

    def conv(self, x, array):
        rank = max(array.ndim, 3)
        weights = self.constant(noise(2, 2, *[1] * (rank - 2)), "float32")
        bias = self.constant(self.rng.choice([[0, 0], [1, 2]]), "float32")
        op = self.rng.choice(["Conv", "Conv", "ConvTranspose"])
        return self.node(op, x, weights, *[bias][: self.rng.randint(0, 1)])

    def normalise(self, x, array):
        operands = [[2, -1], [0.5, 1], [1, 0], [1, 4]]
        constants = (self.constant(data, "float32") for data in operands)
        return self.node("BatchNormalization", x, *constants)

    def product(self, x, array):
        weights = self.constant(noise(*array.shape[-1:], 2), "float32")
        return self.node("MatMul", x, weights)

    def branch(self, x, array):
        size = self.with_axes("Squeeze", self.dim(x), [0])
        condition = self.node("Equal", size, self.constant(2))
        bodies = {}
        for side in ("then_branch", "else_branch"):
            outer, self.nodes, self.weights = (self.nodes, self.weights), [], []
            output = self.rng.choice([self.arithmetic, self.clip])(x, array)
            output = self.node("Identity", output)
            info = helper.make_empty_tensor_value_info(output)
            bodies[side] = helper.make_graph(self.nodes, side, [], [info], self.weights)
            self.nodes, self.weights = outer
        return self.node("If", condition, **bodies)

    def model(self, outputs):
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 2, "m", 1])
        graph = helper.make_graph(self.nodes, "g", [x], outputs, self.weights)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def attempt(self, step):
        """Keeps what `step` adds if that runs, at one rank."""
        before = len(self.nodes), len(self.weights)
        x = self.rng.choice([[*self.arrays][-1]] * 6 + [*self.arrays])
        y = step(x, self.arrays[x])
        model = self.model([helper.make_empty_tensor_value_info(y)])
        first = attempt(by_runtime, model, self.feeds[0])
        second = first and attempt(by_runtime, model, self.feeds[1])
        if second and 0 < first[0].size < 500 and first[0].ndim == second[0].ndim < 7:
            self.arrays[y] = first[0]
            return True
        del self.nodes[before[0] :], self.weights[before[1] :]
        return False

    def output(self, name):
        kind = helper.np_dtype_to_tensor_dtype(self.arrays[name].dtype)
        return helper.make_tensor_value_info(
            name, kind, [None] * self.arrays[name].ndim
        )

    def grow(self):
        names = "reshape flatten expand unsqueeze squeeze transpose slice concat cast"
        names += " arithmetic unary clip pad conv normalise product branch"
        # A few kinds at a time meet each other more often.
        steps = [getattr(self, name) for name in self.rng.sample(names.split(), 4)]
        for step in self.rng.choices(steps, k=8):
            any(self.attempt(step) for _ in range(6))
        outputs = {[*self.arrays][-1], self.rng.choice([*self.arrays])}
        return self.model(list(map(self.output, sorted(outputs))))


def check(seed):
    """Gives the number of nodes that went."""
    grower = Grower(seed)
    model = grower.grow()
    if not is_valid(model):
        return 0
    try:
        result = simplified(model)
        for feeds in grower.feeds:
            if expected := attempt(by_runtime, model, feeds):
                assert_same(expected, by_runtime(result, feeds))
    except Exception as error:
        error.add_note(f"seed {seed}:\n{reference.printer.to_text(model)}")
        raise
    return len(model.graph.node) - len(result.graph.node)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    print(sum(map(check, range(first, first + count))), "nodes went")
