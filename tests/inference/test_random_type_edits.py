"""A seeded state machine: after any edits, types are those derived from scratch."""

import contextlib
import os
import pickle
import random

import numpy
import onnx as reference
import pytest

from kit import floats
from nodegen import onnx
from nodegen.execute import run
from nodegen.graph import (
    ElemKind,
    GraphError,
    Module,
    TensorType,
    UnknownType,
)
from nodegen.passes import eliminate_dead_code, insert, merge_duplicates, replace
from nodegen_ops import onnx as ops
from random_models import functions_of

SEEDS = int(os.environ.get("NODEGEN_TEST_SEEDS", "30"))
STEPS = 12
SIZES = {"n": 3, "h": 9, "w": 7}


def is_image(value):
    """By the kind of its node, since the machine must be able to run without a read."""
    return not isinstance(value.node, ops.ShapeNode)


def valid(function):
    try:
        function.verify()
    except GraphError:
        return False
    return True


def pickled(module):
    return pickle.loads(pickle.dumps(module))


def with_main_cloned(module):
    original = module.main
    original.clone()
    module.erase(original)
    return module


class Machine:
    """Edits a graph of rank-4 tensors. Its choices depend on the seed alone."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.module = Module()
        f = self.module.create_function("main")
        values = [f.create_input("x", self.input_type()).result]
        f.create_input("c", TensorType(ElemKind.BOOL, ()))
        for _ in range(self.rng.randint(4, 9)):
            values += insert(f, self.node(self.rng.choice(values[-2:])))
        f.create_save("y", values[-1])
        f.create_save("z", self.rng.choice(values[1:]))
        if self.rng.random() < 0.7:
            onnx.infer_types(self.module)
        if self.rng.random() < 0.8:
            self.module = onnx.load(onnx.to_proto(self.module))

    def input_type(self):
        choices = (["n", 1, 2], [1, 2], ["h", 8, 5], ["w", 8, 6])
        return floats(*map(self.rng.choice, choices))

    def pair(self):
        return [self.rng.randint(1, 3) for _ in range(2)]

    def perm(self):
        return self.rng.sample(range(4), 4)

    def branch(self, x):
        body = self.module.create_body("branch")
        body.create_save("out", *insert(body, self.plain_node(x)))
        return body

    def plain_node(self, x):
        constant, rng = self.module.create_constant, self.rng
        makers = [
            lambda: ops.ReluNode(x),
            lambda: ops.LeakyReluNode(x, alpha=0.5),
            lambda: ops.AddNode(x, ops.NegNode(x)),
            lambda: ops.MaxPoolNode(x, kernel_shape=[1, 1], strides=self.pair()),
            lambda: ops.TransposeNode(x, perm=self.perm()),
            lambda: ops.ConcatNode([x, x], axis=rng.randrange(4)),
            lambda: ops.TileNode(x, constant("repeats", [1, 1, *self.pair()])),
            lambda: ops.ReshapeNode(ops.TanhNode(x), ops.ShapeNode(x)),
        ]
        return rng.choice(makers)()

    def node(self, x):
        if self.rng.random() > 0.15:
            return self.plain_node(x)
        then = self.branch(x)
        condition = self.module.main.inputs[1]
        branches = {"then_branch": then, "else_branch": then.clone()}
        return ops.IfNode(condition, **branches, outputs_types=[UnknownType()])

    def nodes(self):
        return [node for f in functions_of(self.module) for node in f]

    def images(self):
        results = (value for node in self.nodes() for value in node.results)
        return [value for value in results if value and is_image(value)]

    def set_input_type(self):
        self.module.main.inputs[0].result.set_type_unsafe(self.input_type())

    def set_member(self):
        for node in self.rng.sample(self.nodes(), min(4, len(self.nodes()))):
            match node:
                case ops.MaxPoolNode():
                    node.strides = self.pair()
                case ops.TransposeNode():
                    node.perm = self.perm()
                case ops.ConcatNode():
                    node.axis = self.rng.randrange(4)
                case ops.LeakyReluNode():
                    node.alpha = self.rng.random()

    def set_payload(self):
        for constant in self.module.constants[:1]:
            constant.payload = [1, 1, *self.pair()]

    def rewire(self):
        """To a value from further up, which closes no cycle."""
        node = self.rng.choice(self.nodes())
        above = node.inputs[0].node
        if above.inputs and not isinstance(node, ops.IfNode) and not above.bodies:
            node.set_input(0, above.inputs[0])

    def insert_after(self):
        if images := self.images():
            old = self.rng.choice(images)
            f, users = old.node.function, old.uses
            [new] = insert(f, self.plain_node(old))
            for use in users:
                use.set(new)

    def bypass(self):
        for old in self.rng.sample(self.images(), min(1, len(self.images()))):
            if not old.node.bodies:
                old.type_unsafe_replace_all_uses_with(old.node.inputs[0])

    def replace_node(self):
        """A pass may change a type only where that shows: an If can hide dims."""
        if not self.images() or any(node.bodies for node in self.nodes()):
            return
        old = self.rng.choice(self.images()).node
        with contextlib.suppress(GraphError):  # unless the types differ for sure
            replace(old, self.plain_node(old.inputs[0]))

    def replace_by_equal(self):
        for old in self.rng.sample(self.images(), min(1, len(self.images()))):
            replace(old.node, ops.IdentityNode(old.node.clone()))

    def run_passes(self):
        merge_duplicates(self.module)
        eliminate_dead_code(self.module)

    def copy(self):
        copies = [Module.clone, pickled, with_main_cloned]
        self.module = self.rng.choice(copies)(self.module)

    def step(self):
        edits = [self.set_input_type, self.set_member, self.set_payload, self.rewire]
        edits += [
            self.insert_after,
            self.bypass,
            self.replace_node,
            self.replace_by_equal,
        ]
        self.rng.choice([*edits, self.set_member, self.run_passes, self.copy])()


def inner_values(module):
    nodes = (n for f in functions_of(module) for n in (*f, *f.outputs))
    return [value for node in nodes for value in node.results if value]


def from_scratch(module):
    """The types of a copy in which nothing is claimed but for the inputs."""
    copy = module.clone()
    for value in inner_values(copy):
        value.set_type_unsafe(UnknownType())
    return [value.type for value in inner_values(copy.clone())]


def known_dims(types):
    """After a misfit, a claim may still know a kind or a rank."""
    return [type.dims if any(type.dims or ()) else None for type in types]


def assert_runs_as_typed(f):
    dims = [SIZES.get(dim, dim) for dim in f.inputs[0].type.dims]
    feeds = {"x": numpy.ones(dims, "float32"), "c": numpy.array(True)}
    try:
        outputs = run(f, feeds)
    except GraphError:
        # Whether a named dim fits another cannot be known before a run.
        assert not all(
            isinstance(dim, int)
            for v in inner_values(f.module)
            for dim in v.dims or [None]
        )
        return
    for output in f.outputs:
        shape = outputs[output.name].shape
        for dim, size in zip(output.type.dims, shape, strict=True):
            assert dim is None or eval(str(dim), dict(SIZES)) == size


@pytest.mark.parametrize("seed", range(SEEDS))
def test_types_are_those_derived_from_scratch(seed):
    machine = Machine(seed)
    for _ in range(STEPS):
        machine.step()
        module = machine.module
        types = [value.type for value in inner_values(module)]
        expected = from_scratch(module)
        assert known_dims(types) == known_dims(expected)
        if valid(module.main):
            assert types == expected
            reference.checker.check_model(onnx.to_proto(module), full_check=True)
    if valid(module.main):
        assert_runs_as_typed(module.main)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_reads_change_neither_types_nor_saves(seed):
    quiet, busy, rng = Machine(seed), Machine(seed), random.Random(seed)
    for _ in range(STEPS):
        quiet.step()
        busy.step()
        for value in rng.choices(inner_values(busy.module), k=2):
            assert value.type is not None
    assert str(quiet.module) == str(busy.module)
    types = [value.type for value in inner_values(quiet.module)]
    assert known_dims(types) == known_dims(from_scratch(quiet.module))
    if valid(quiet.module.main):
        assert onnx.to_proto(quiet.module) == onnx.to_proto(busy.module)
