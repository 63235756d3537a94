"""Seeded random ONNX models with bodies, and random edits of them."""

import itertools

import numpy
import onnx as reference
from onnx import TensorProto, helper, numpy_helper

from kit import floats
from nodegen.graph import Constant, ElemKind, GraphError, SaveNode
from nodegen.passes import eliminate_dead_code, merge_duplicates
from nodegen_ops import onnx as ops

FEEDS = {"x": numpy.float32([1, -2]), "c": numpy.array(True)}
NAMES = [f"v{number}" for number in range(40)]


def _info(name, kind=TensorProto.FLOAT, dims=(2,)):
    return helper.make_tensor_value_info(name, kind, dims)


def _free_name(rng, visible):
    """Names are few, so bodies reuse those of their siblings and of later nodes."""
    free = (name for name in NAMES if name not in visible)
    return rng.choice(list(itertools.islice(free, 2)))


def _loop(rng, visible, depth, name):
    carried = f"carried{depth}"
    body = _graph(rng, [*visible, carried], depth + 1)
    count, going = f"i{depth}", f"going{depth}"
    flags = [_info(count, TensorProto.INT64, ()), _info(going, TensorProto.BOOL, ())]
    body.input.extend([*flags, _info(carried)])
    body.output.insert(0, flags[1])
    return helper.make_node("Loop", ["two", "", rng.choice(visible)], [name], body=body)


def _node(rng, visible, depth):
    name, roll = _free_name(rng, visible), rng.random()
    if roll < 0.1 and depth < 2:
        return _loop(rng, visible, depth, name)
    if roll < 0.3 and depth < 2:
        yes, no = (_graph(rng, list(visible), depth + 1) for _ in range(2))
        return helper.make_node("If", ["c"], [name], then_branch=yes, else_branch=no)
    op, arity = rng.choice([("Neg", 1), ("Tanh", 1), ("Add", 2), ("Sub", 2)])
    return helper.make_node(op, rng.choices(visible, k=arity), [name])


def _graph(rng, visible, depth):
    graph = helper.make_graph([], f"graph{depth}", [], [])
    for _ in range(rng.randint(1, 3) if depth else rng.randint(3, 7)):
        graph.node.append(_node(rng, visible, depth))
        visible.append(graph.node[-1].output[0])
        if rng.random() < 0.4:
            graph.value_info.append(_info(visible[-1]))
        if rng.random() < 0.2:
            graph.quantization_annotation.add(tensor_name=visible[-1])
    graph.output.append(_info(visible[-1]))
    return graph


def random_model(rng):
    graph = _graph(rng, ["x", "w"], 0)
    graph.input.extend([_info("x"), _info("c", TensorProto.BOOL, ())])
    graph.initializer.append(numpy_helper.from_array(numpy.float32([3, 5]), "w"))
    graph.initializer.append(numpy_helper.from_array(numpy.int64(2), "two"))
    opsets = [helper.make_opsetid("", 16)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    reference.checker.check_model(model, full_check=True)
    return model


def functions_of(module):
    found = [module.main]
    for function in found:
        found += [body for node in function for body in node.bodies]
    return found


def _is_data(value):
    return value.elem_kind in (None, ElemKind.FLOAT32)


class Editor:
    """Each edit keeps every value a float[2], so a valid graph always has a valid file."""

    def __init__(self, rng, module):
        self.rng, self.module = rng, module

    def edit(self):
        function = self.rng.choice(functions_of(self.module))
        edits = [self.rewire, self.insert, self.rename, self.resave, self.replace]
        self.rng.choice([*edits, self.add_constant, self.run_passes])(function)

    def visible(self, function):
        values = [self.module.placeholders[0].result]
        values += [constant.result for constant in self.module.constants]
        while function is not None:
            values += [value for node in function for value in node.results]
            if function.owner is None:
                break
            values += [parameter.result for parameter in function.inputs]
            function = function.owner.function
        return list(filter(_is_data, values))

    def _try_reading(self, node, index, value):
        old = node.inputs[index]
        node.set_input(index, value)
        try:
            self.module.main.verify()
        except GraphError:  # it closed a cycle
            node.set_input(index, old)

    def rewire(self, function):
        slots = [
            (node, index)
            for node in function
            for index, value in enumerate(node.inputs)
            if value and _is_data(value) and not isinstance(node, SaveNode)
        ]
        if slots:
            value = self.rng.choice(self.visible(function))
            self._try_reading(*self.rng.choice(slots), value)

    def resave(self, function):
        value = self.rng.choice(self.visible(function))
        self._try_reading(function.saves[-1], 0, value)

    def insert(self, function):
        before = self.rng.choice(list(function))
        name = self.rng.choice(NAMES[:6])
        node = ops.AbsNode(self.module.placeholders[0], name=name)
        function.add(node, before)
        self.rewire(function)

    def replace(self, function):
        values = [value for node in function for value in node.results]
        if values:
            old = self.rng.choice(values)
            old.replace_all_uses_with(function.add(ops.NegNode(old)))

    def rename(self, function):
        value = self.rng.choice(self.visible(function)[1:])
        if isinstance(value.node, Constant) or value.node in function:
            value.name = self.rng.choice(NAMES[:6])

    def add_constant(self, function):
        data = numpy.float32([self.rng.random(), 1])
        self.module.create_constant(self.rng.choice(NAMES[:6]), data, floats(2))
        self.rewire(function)

    def run_passes(self, function):
        merge_duplicates(self.module)
        eliminate_dead_code(self.module)


def evaluate(function, values):
    """The outputs by the graph's own edges, in which names play no part."""

    def value_of(value):
        if isinstance(value.node, Constant):
            return value.node.payload
        if value not in values:
            # What depends on no parameter of this body is the same each time.
            values[value] = _compute(value.node, value_of, values)
        return values[value]

    return [value_of(save.input) for save in function.saves]


def _compute(node, value_of, values):
    if isinstance(node, ops.IfNode):
        return evaluate(node.then_branch, dict(values))[0]
    if isinstance(node, ops.LoopNode):
        carried = value_of(node.inputs[2])
        for count in range(2):
            parameters = [parameter.result for parameter in node.body.inputs]
            given = dict(zip(parameters, (count, True, carried), strict=True))
            carried = evaluate(node.body, values | given)[1]
        return carried
    name = {"Neg": "negative", "Sub": "subtract"}.get(node.definition.op)
    return getattr(numpy, name or node.definition.op.lower())(
        *map(value_of, node.inputs)
    )
