"""The same four jobs in each library, through its public API.

The graph repeats two Adds of the last two values and a LeakyRelu.
"""

import copy
import operator
from typing import Any


class Nodegen:
    def __init__(self) -> None:
        import bench_ops

        from nodegen import graph

        self.graph, self.add, self.leaky = (
            graph,
            bench_ops.AddNode,
            bench_ops.LeakyReluNode,
        )

    def build(self, groups: int) -> Any:
        graph, add, leaky = self.graph, self.add, self.leaky
        module = graph.Module()
        f = module.create_function("main")
        type = graph.TensorType(graph.ElemKind.FLOAT32, (4,))
        a: Any = module.create_placeholder("a", type)
        b: Any = module.create_placeholder("b", type)
        for _ in range(groups):
            a, b = b, f.add(add(a, b))
            a, b = b, f.add(add(a, b))
            a, b = b, f.add(leaky(b, alpha=0.1))
        f.create_save("out", b)
        return f

    def clone(self, f: Any) -> Any:
        return f.clone()

    def discard(self, clone: Any) -> None:
        clone.module.erase(clone)

    def walk(self, f: Any) -> int:
        count = 0
        for node in f:
            for _ in node.inputs:
                count += 1
        return count

    def replace(self, f: Any) -> int:
        for node in f:
            if isinstance(node, self.leaky):
                node.result.replace_all_uses_with(node.input)
                f.erase(node)
        return len(f)


class OnnxIr:
    def __init__(self) -> None:
        import onnx_ir

        self.ir = onnx_ir

    def build(self, groups: int) -> Any:
        ir = self.ir
        a, b = ir.Value(name="a"), ir.Value(name="b")
        graph = ir.Graph([a, b], [], nodes=[])

        def add(op: str, inputs: Any, attributes: Any = ()) -> Any:
            node = ir.Node("", op, inputs, attributes)
            graph.append(node)
            return node.outputs[0]

        for _ in range(groups):
            a, b = b, add("Add", (a, b))
            a, b = b, add("Add", (a, b))
            a, b = b, add("LeakyRelu", (b,), (ir.AttrFloat32("alpha", 0.1),))
        graph.outputs.append(b)
        return graph

    def clone(self, graph: Any) -> Any:
        return graph.clone()

    def walk(self, graph: Any) -> int:
        count = 0
        for node in graph:
            for _ in node.inputs:
                count += 1
        return count

    def replace(self, graph: Any) -> int:
        for node in graph:
            if node.op_type == "LeakyRelu":
                node.outputs[0].replace_all_uses_with(
                    node.inputs[0], replace_graph_outputs=True
                )
                graph.remove(node, safe=True)
        return len(graph)


class TorchFx:
    def __init__(self) -> None:
        import torch

        self.fx, self.leaky = torch.fx, torch.nn.functional.leaky_relu

    def build(self, groups: int) -> Any:
        graph, leaky = self.fx.Graph(), self.leaky
        a, b = graph.placeholder("a"), graph.placeholder("b")
        for _ in range(groups):
            a, b = b, graph.call_function(operator.add, (a, b))
            a, b = b, graph.call_function(operator.add, (a, b))
            a, b = b, graph.call_function(leaky, (b, 0.1))
        graph.output(b)
        return graph

    def clone(self, graph: Any) -> Any:
        return copy.deepcopy(graph)

    def walk(self, graph: Any) -> int:
        count = 0
        for node in graph.nodes:
            for _ in node.args:
                count += 1
        return count

    def replace(self, graph: Any) -> int:
        for node in graph.nodes:
            if node.target is self.leaky:
                node.replace_all_uses_with(node.args[0])
                graph.erase_node(node)
        return len(graph.nodes)


class Xdsl:
    def __init__(self) -> None:
        from xdsl import ir, irdl
        from xdsl.dialects import builtin

        @irdl.irdl_op_definition
        class Add(irdl.IRDLOperation):
            name = "bench.add"
            lhs = irdl.operand_def()
            rhs = irdl.operand_def()
            result = irdl.result_def()

        @irdl.irdl_op_definition
        class Leaky(irdl.IRDLOperation):
            name = "bench.leaky_relu"
            input = irdl.operand_def()
            alpha = irdl.prop_def(builtin.FloatAttr)
            result = irdl.result_def()

        self.ir, self.builtin, self.add, self.leaky = ir, builtin, Add, Leaky

    def build(self, groups: int) -> Any:
        builtin = self.builtin
        type = builtin.TensorType(builtin.f32, [4])
        block = self.ir.Block(arg_types=[type, type])
        a, b = block.args
        alpha = builtin.FloatAttr(0.1, builtin.f32)

        # `create` is xDSL's quickest constructor: it checks nothing.
        def add(cls: Any, operands: Any, properties: Any) -> Any:
            op = cls.create(
                operands=operands, result_types=(type,), properties=properties
            )
            block.add_op(op)
            return op.results[0]

        for _ in range(groups):
            a, b = b, add(self.add, (a, b), {})
            a, b = b, add(self.add, (a, b), {})
            a, b = b, add(self.leaky, (b,), {"alpha": alpha})
        return self.ir.Region(block)

    def clone(self, region: Any) -> Any:
        return region.clone()

    def walk(self, region: Any) -> int:
        count = 0
        for op in region.block.ops:
            for _ in op.operands:
                count += 1
        return count

    def replace(self, region: Any) -> int:
        block = region.block
        for op in block.ops:
            if isinstance(op, self.leaky):
                op.results[0].replace_all_uses_with(op.operands[0])
                block.erase_op(op)
        return len(block.ops)


CONTENDERS = {"nodegen": Nodegen, "onnx-ir": OnnxIr, "torch.fx": TorchFx, "xDSL": Xdsl}
