"""Deriving every type, against onnx-shape-inference, and how that grows."""

import logging
import math
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import onnx as reference
import onnx_ir
from harness import print_table, timed, verdict
from onnx_shape_inference import infer_symbolic_shapes

from nodegen import Builder, onnx
from nodegen.graph import ElemKind, Module, TensorType, extract
from nodegen_ops import onnx as ops
from real_models import minilm, piper

SMALL, LARGE = 10_000, 100_000
Layer = Callable[[Module, Any], Any]


def without_value_info(path: Path) -> reference.ModelProto:
    model = reference.load(path)
    del model.graph.value_info[:]
    return model


def without_weights(model: reference.ModelProto) -> reference.ModelProto:
    """They become inputs. Otherwise onnx would spend most of its time copying them."""
    graph = model.graph
    for tensor in [t for t in graph.initializer if math.prod(t.dims) > 64]:
        info = reference.helper.make_tensor_value_info
        graph.input.append(info(tensor.name, tensor.data_type, tensor.dims))
        graph.initializer.remove(tensor)
    return model


def with_nodegen(model: reference.ModelProto) -> float:
    module = onnx.load(model)
    return timed(lambda: onnx.infer_types(module))[0]


def with_peer(model: reference.ModelProto) -> float:
    loaded = onnx_ir.from_proto(model)
    return timed(lambda: infer_symbolic_shapes(loaded, warn_on_missing=False))[0]


def model_row(name: str, path: Path) -> list[str]:
    """Loading is not timed. The two take turns, so that noise hits both alike."""
    model = without_value_info(path)
    rounds = [(with_nodegen(model), with_peer(model)) for _ in range(5)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    times = [f"{seconds * 1000:.0f} ms" for seconds in (ours, theirs)]
    return [name, *times, verdict(theirs / ours, 1)]


def rows_against_onnx(path: Path) -> list[list[str]]:
    """Each job starts from a model that is loaded anew, and so derives every type."""
    model = without_weights(without_value_info(path))
    last = [node.output[0] for node in model.graph.node if node.op_type == "Conv"][-1]

    def infer() -> object:
        return reference.shape_inference.infer_shapes(model, data_prop=True)

    def check() -> None:
        reference.checker.check_model(model, full_check=True)

    jobs: list[tuple[str, Callable[[Module], object], Callable[[], object], int]] = [
        ("Every type", onnx.infer_types, infer, 5),
        ("`extract`", lambda module: extract(module.main, outputs=last), infer, 8),
        ("`verify`", lambda module: module.main.verify(), check, 8),
    ]
    rows = []
    for name, job, peer, most in jobs:
        rounds = [
            (timed(partial(job, onnx.load(model)))[0], timed(peer)[0]) for _ in range(5)
        ]
        ours, theirs = map(min, zip(*rounds, strict=True))
        times = [f"{seconds * 1000:.0f} ms" for seconds in (ours, theirs)]
        rows.append([name, *times, verdict(ours / theirs, most, at_most=True)])
    return rows


def relu(module: Module, x: Any) -> Any:
    return module.main.add(ops.ReluNode(x))


def reshape_to_own_shape(module: Module, x: Any) -> Any:
    f = module.main
    return f.add(ops.ReshapeNode(x, f.add(ops.ShapeNode(x))))


def mixed(module: Module, x: Any) -> Any:
    """A custom node, one that has an expression, and one that onnx is asked about."""
    import bench_ops

    x = module.main.add(bench_ops.LeakyReluNode(relu(module, x), alpha=0.1))
    return module.main.add(ops.BinarizerNode(x))


def chain(layer: Layer, nodes: int) -> Module:
    module = Module()
    f = module.create_function("main")
    x: Any = f.create_input("x", TensorType(ElemKind.FLOAT32, ("batch", 8)))
    while len(f) < nodes:
        x = layer(module, x)
    f.create_save("y", x)
    return module


def seconds_per_node(layer: Layer, nodes: int) -> float:
    module = chain(layer, nodes)
    # A constructor may have derived the types already.
    module.main.inputs[0].result.set_type_unsafe(TensorType(ElemKind.FLOAT32, ("n", 8)))
    seconds, type = timed(lambda: module.main.outputs[0].type)
    assert type.dims == ("n", 8)
    return seconds / nodes


def seconds_per_edit(nodes: int) -> float:
    """An edit in the middle that changes no type, and a read at the end."""
    f = chain(relu, nodes).main
    middle, output = list(f)[nodes // 2], f.outputs[0]
    operands = [middle.inputs[0], f.inputs[0]] * 500

    def edit_and_read() -> None:
        for operand in operands:
            middle.set_input(0, operand)
            assert output.type.dims == ("batch", 8)

    assert output.type.rank == 2
    return timed(edit_and_read)[0] / len(operands)


def growth_row(name: str, measure: Callable[[int], float]) -> list[str]:
    rounds = [(measure(SMALL), measure(LARGE)) for _ in range(3)]
    small, large = map(min, zip(*rounds, strict=True))
    times = [f"{seconds * 1e6:.1f} µs" for seconds in (small, large)]
    return [name, *times, verdict(large / small, 1.5, at_most=True)]


def main() -> None:
    logging.disable(logging.WARNING)
    print_table(
        "Deriving every type",
        ["Model", "nodegen", "onnx-shape-inference", "Speed-up"],
        [model_row("MiniLM", minilm()), model_row("Piper", piper())],
    )
    print_table(
        "Piper, against onnx's C++",
        ["Job", "nodegen", "onnx", "Ratio"],
        rows_against_onnx(piper()),
    )
    jobs: dict[str, Callable[[int], float]] = {
        "A chain, per node": lambda n: seconds_per_node(relu, n),
        "Computed shapes, per node": lambda n: seconds_per_node(
            reshape_to_own_shape, n
        ),
        "A mixed graph, per node": lambda n: seconds_per_node(mixed, n),
        "An edit and a read": seconds_per_edit,
    }
    with tempfile.TemporaryDirectory() as folder:
        definitions = Path(__file__).parent / "bench_defs"
        Builder().load(definitions).write(Path(folder, "bench_ops"))
        sys.path.append(folder)
        print_table(
            "Types as the graph grows",
            ["Job", f"{SMALL:,} nodes", f"{LARGE:,} nodes", "Ratio"],
            (growth_row(name, measure) for name, measure in jobs.items()),
        )


if __name__ == "__main__":
    main()
