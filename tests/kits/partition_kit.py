"""Random graphs with bodies and writes, and an account of their order that is their own."""

import graphlib
import itertools

import computed_ops
import numpy
import onnxruntime
import target_ops

from kit import floats
from nodegen.graph import ElemKind, Module, SaveNode, TensorType, nested_functions
from nodegen_ops import onnx as ops

FEEDS = {"x": numpy.float32([[1, -2], [0.5, 3]]), "c": numpy.array(True)}


def group(args, body):
    return target_ops.GroupNode(args, body=body)


def untyped(args, body):
    types = [output.type for output in body.outputs]
    return target_ops.UntypedNode(args, body=body, results_types=types)


def bare(args, body):
    types = [output.type for output in body.outputs]
    return target_ops.BareNode(args, body=body, results_types=types)


def stock_run(model, feeds):
    """The outputs by name, from onnxruntime alone. `model` is a proto or a path."""
    is_proto = hasattr(model, "SerializeToString")
    session = onnxruntime.InferenceSession(
        model.SerializeToString() if is_proto else model
    )
    taken = {input.name: feeds[input.name] for input in session.get_inputs()}
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, taken), strict=True))


def _with_inner(node):
    return [node, *(n for b in node.bodies for f in nested_functions(b) for n in f)]


class RandomGraph:
    """`memory` has the buffers that each value may be a view of."""

    def __init__(self, rng, writes):
        self.rng, self.writes = rng, writes
        self.module = module = Module()
        self.function = function = module.create_function("main")
        x = function.create_input("x", floats(2, 2)).result
        self.cond = function.create_input("c", TensorType(ElemKind.BOOL, ())).result
        w = module.create_constant("w", numpy.float32([[3, 5], [-1, 2]])).result
        self.memory = {}
        values = [x, w]
        for _ in range(rng.randint(4, 24)):
            self._add(function, values, 0)
            if rng.random() < 0.1:
                function.create_save(f"out{len(function)}", rng.choice(values[1:]))
        function.create_save("last", values[-1])

    def buffers(self, value):
        return self.memory.get(value, {value})

    def _pick(self, values):
        return self.rng.choice(values[-4:] if self.rng.random() < 0.6 else values)

    def _body(self, values, depth, parameters=()):
        body = self.module.create_body("body")
        inputs = [body.create_input(f"p{depth}{n}", t).result for n, t in parameters]
        values = list(values)
        for _ in range(self.rng.randint(1, 3)):
            self._add(body, values, depth + 1)
        result = ops.AddNode(values[-1], (inputs or values)[-1])
        for flag in inputs[1:2]:
            body.create_save("going", body.add(ops.IdentityNode(flag)))
        body.create_save("result", body.add(result))
        return body

    def _loop(self, values, depth):
        count = self.module.create_constant("count", numpy.int64(2))
        flag = TensorType(ElemKind.BOOL, ())
        parameters = [("i", count.type), ("go", flag), ("v", floats(2, 2))]
        body = self._body(values, depth, parameters)
        start = self.module.create_constant("start", numpy.zeros((2, 2), "float32"))
        types = {"v_final_and_scan_outputs_types": [floats(2, 2)]}
        return ops.LoopNode(count, None, [start], body=body, **types)

    def _node(self, values, depth):
        rng, a, b = self.rng, self._pick(values), self._pick(values)
        roll = rng.random()
        if roll < 0.08 and depth < 2:
            yes, no = (self._body(values, depth) for _ in range(2))
            types = {"outputs_types": [floats(2, 2)]}
            return ops.IfNode(self.cond, then_branch=yes, else_branch=no, **types)
        if roll < 0.12 and depth < 2:
            return self._loop(values, depth)
        if roll < 0.45 and self.writes:
            view, add = computed_ops.TransposedNode(a), computed_ops.AddIntoNode(a, b)
            return rng.choice([view, view, add, add, computed_ops.ClearNode(a)])
        return rng.choice([ops.TanhNode(a), ops.SubNode(a, b), ops.AddNode(a, b)])

    def _add(self, function, values, depth):
        node = function.add(self._node(values, depth))
        if isinstance(node, computed_ops.TransposedNode | computed_ops.AddIntoNode):
            self.memory[node.y] = self.buffers(node.inputs[0])
        values += node.results

    def _touched(self, node):
        """The buffers that it reads, and those that it writes."""
        nodes = _with_inner(node)
        read = {b for n in nodes for v in n.inputs if v for b in self.buffers(v)}
        writers = (n for n in nodes if n.definition.overwrites)
        targets = (n.inputs[0] for n in writers if not isinstance(n, SaveNode))
        return read, {buffer for target in targets for buffer in self.buffers(target)}

    def must_precede(self):
        """Pairs of names: a producer and its reader, or two that a write orders."""
        touched = {node: self._touched(node) for node in self.function}
        pairs = set()
        for first, second in itertools.combinations(self.function, 2):
            (read1, written1), (read2, written2) = touched[first], touched[second]
            inputs = (v for n in _with_inner(second) for v in n.inputs if v)
            is_read = any(value.node is first for value in inputs)
            if is_read or written1 & read2 or written2 & read1:
                pairs.add((first.name, second.name))
        return pairs


def has_cycle(pairs, units):
    """Whether the order has one when the names in `units` stand for their units."""
    sorter = graphlib.TopologicalSorter()
    for first, second in pairs:
        first, second = units.get(first, first), units.get(second, second)
        if first != second:
            sorter.add(second, first)
    try:
        sorter.prepare()
    except graphlib.CycleError:
        return True
    return False


def structure(function):
    """All but the order of the nodes."""
    return {
        node.name: (
            node.kind,
            [value and value.name for value in node.inputs],
            [(value.name, value.type) for value in node.results if value],
            [structure(body) for body in node.bodies],
        )
        for node in function
    }
