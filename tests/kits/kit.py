"""What many tests need."""

import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy
import pytest
from onnx import parser

from nodegen import onnx
from nodegen.cli import main
from nodegen.graph import (
    ElemKind,
    Function,
    Module,
    OpaqueNode,
    Placeholder,
    TensorType,
    nested_functions,
)

ROOT = Path(__file__).parents[2]
FLOAT4 = TensorType(ElemKind.FLOAT32, (4,))


def floats(*dims):
    return TensorType(ElemKind.FLOAT32, dims)


def start(type=FLOAT4):
    """A module, its main function and one input."""
    module = Module()
    return module, module.create_function("main"), module.create_placeholder("x", type)


def sampled(values, step):
    """Returns the values as pytest parameters, all marked slow but every `step`th."""
    return [
        pytest.param(value, marks=[pytest.mark.slow] if index % step else [])
        for index, value in enumerate(values)
    ]


def reference(path):
    """Reference data that lies beside a checkout, where there is any."""
    found = ROOT.parent / "shared" / path
    if not found.exists():
        pytest.skip(f"no reference data at {path}")
    return found


def run(*command, cwd=None, check=False, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, **{k: str(v) for k, v in variables.items()}}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def python(*arguments, **options):
    return run(sys.executable, *arguments, **options)


def nodegen(*arguments, **options):
    return python("-m", "nodegen", *arguments, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


_SAMPLES = {
    "bool": True,
    "int": -1,
    "uint": 1,
    "size": 3,
    "scalar": 2.5,
    "float": 0.1,
    "double": 0.1234567890123,
    "str": "täxt",
    "bytes": b"\xff\x00",
    "type": TensorType(ElemKind.QINT8, ("n", None), 0.5, 3),
    "elem_kind": ElemKind.QINT8,
    "tensor": numpy.arange(3.0),
    "sparse_tensor": numpy.eye(2, dtype="float32"),
}


def _sample(member, module):
    if member.is_enum:
        return list(member.type)[-1]
    if member.type == "function":
        body = module.create_body("body")
        body.create_save("out", body.create_input("parameter", FLOAT4))
        return body
    if not isinstance(member.type, str):
        return Fraction(1, 3)
    return (
        _SAMPLES[member.type]
        if member.type in _SAMPLES
        else [_SAMPLES[member.type[:-1]]] * 2
    )


def instance(row, function):
    """A node with every field of a def table row filled in."""
    module, arguments = function.module, {}
    for field in row.inputs:
        made = [
            module.create_placeholder(
                f"in{len(module.placeholders)}", floats(2, 2, 2, 2)
            )
            for _ in range(1 + field.variadic)
        ]
        arguments[field.python_name] = made if field.variadic else made[0]
    arguments |= {member.python_name: _sample(member, module) for member in row.members}
    for index, field in enumerate(row.results):
        type = TensorType(ElemKind.QINT8, (index + 1, 7), 0.25, -3)
        keyword = field.python_name.rstrip("_") + (
            "_types" if field.variadic else "_type"
        )
        arguments[keyword] = [type, FLOAT4] if field.variadic else type
    node = row.node_class(**arguments, name="node")
    if row.extra_results:
        node.add_extra_result(FLOAT4)
    return function.add(node)


def describe(node):
    """All that a node holds, in a form that can be compared across modules."""
    members = [getattr(node, member.python_name) for member in node.definition.members]
    return (
        type(node),
        node.name,
        [
            (node.input_name(i), v and v.name, v and v.type)
            for i, v in enumerate(node.inputs)
        ],
        [
            repr((m.inputs, m.outputs)) if isinstance(m, Function) else repr(m)
            for m in members
        ],
        [(node.result_name(i), v and v.type) for i, v in enumerate(node.results)],
    )


def assert_round_trips(row, dialects=()):
    function = Module().create_function("main")
    node = instance(row, function)
    for result in node.results:
        function.create_save(f"out{result.index}", result)
    proto = onnx.to_proto(function)
    loaded = onnx.load(proto, dialects)
    assert describe(loaded.main.node("node")) == describe(node)
    assert all(isinstance(v.node, Placeholder) for v in loaded.main.node("node").inputs)
    assert onnx.to_proto(loaded.clone()) == proto


def git(*arguments, check=True, **options):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    return run("git", *identity, *arguments, check=check, **options)


def if_reading(module, cond, value, depth=1):
    """A detached If whose only reader of `value` lies `depth` bodies deep."""
    import demo_ops  # built when the tests start

    node = demo_ops.ReluNode(value)
    for _ in range(depth):
        body = module.create_body("then")
        body.create_save("out", body.add(node))
        node = demo_ops.IfNode(cond, then=body)
    return node


def model_of(nodes, opset=21, outputs="y"):
    """An ONNX model from node text. Its input `x` and its outputs are float[2, 2]."""
    declared = ", ".join(f"float[2, 2] {name}" for name in outputs)
    header = f'<ir_version: 10, opset_import: ["": {opset}]>'
    return parser.parse_model(
        f"{header} g (float[2, 2] x) => ({declared}) {{ {nodes} }}"
    )


def assert_lossless(model, dialects=()):
    module = onnx.load(model, dialects)
    written = onnx.to_proto(module.clone())
    assert written == model and written.SerializeToString() == model.SerializeToString()
    return module


def opaque_nodes(module):
    nodes = (node for function in nested_functions(module.main) for node in function)
    return [node for node in nodes if isinstance(node, OpaqueNode)]


def cli(*arguments):
    return main(list(map(str, arguments)))
