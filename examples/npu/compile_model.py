"""Compiles an ONNX model for the accelerator, and checks that its values stay."""

import argparse
import sys

import npu_ops as npu

from nodegen import execute, onnx, passes
from nodegen.graph import Function, Node, NodeValue


def runs_on_the_npu(node: Node) -> bool:
    return "opcode" in node.definition.annotations


def group(args: list[NodeValue], body: Function) -> Node:
    return npu.GroupNode(args, body=body)


def compile_for_npu(function: Function) -> None:
    passes.simplify(function)
    selection = passes.apply_rules(function, npu.RULES, "select")
    for stage in ("layout", "fuse"):
        passes.apply_rules(function, npu.RULES, stage)
    passes.simplify(function)

    report = passes.partition(function, runs_on_the_npu, group)
    print(report)
    for nodes in report.left.values():
        for node in nodes:
            print(f"  {node.name} stays on the CPU: {selection.why(node)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("-o", "--out", required=True)
    arguments = parser.parse_args()

    original = onnx.load(arguments.model, opset=21)
    compiled = original.clone()
    compile_for_npu(compiled.main)
    compiled.main.verify()
    if difference := execute.compare(original, compiled, rtol=1e-3, atol=1e-3):
        sys.exit(str(difference))
    print("The values agree.")
    onnx.save(compiled, arguments.out)


if __name__ == "__main__":
    main()
