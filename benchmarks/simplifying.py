"""The simplifier and the opset converter against their peers, and how the time grows."""

import logging
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import onnx as reference
import onnxscript.optimizer
import onnxsim
import onnxslim
from harness import best_of, keep_bytecode, print_table, timed, verdict
from onnx import version_converter

from exported_models import exported
from nodegen import onnx
from nodegen.passes import simplify
from real_models import minilm, piper
from simplify_kit import model, operators

Model = reference.ModelProto
ROUNDS = 3


def with_nodegen(source: Model) -> Model:
    module = onnx.load(source)
    simplify(module)
    return onnx.to_proto(module.main)


TOOLS: dict[str, Callable[[Model], Any]] = {
    "nodegen": with_nodegen,
    "onnxsim": lambda source: onnxsim.simplify(source)[0],
    "onnxslim": onnxslim.slim,
    "onnxscript": onnxscript.optimizer.optimize,
}


def once(tool: Callable[[Model], Model], source: Model) -> tuple[float, int]:
    """Seconds, and the nodes left. Some tools change their input, so each gets a copy."""
    copy = reference.load_from_string(source.SerializeToString())
    seconds, result = timed(lambda: tool(copy))
    return seconds, len(operators(result.graph))


def against_peers() -> None:
    """The tools take turns, so that noise hits all alike."""
    models = {"MiniLM": reference.load(minilm()), "Piper": reference.load(piper())}
    for name in ("dino legacy", "llama legacy", "llama dynamo", "resnet dynamo"):
        models[name] = exported(*name.split())
    rows, totals = [], [0.0] * len(TOOLS)
    for name, source in models.items():
        rounds = [
            [once(tool, source) for tool in TOOLS.values()] for _ in range(ROUNDS)
        ]
        best = [min(runs) for runs in zip(*rounds, strict=True)]
        totals = [total + run[0] for total, run in zip(totals, best, strict=True)]
        cells = [f"{nodes:,} in {seconds:.2f} s" for seconds, nodes in best]
        rows.append([name, f"{len(operators(source.graph)):,}", *cells])
    times = [f"{total:.2f} s" for total in totals]
    times[0] += f", {verdict(totals[0] / totals[1], 0.7, at_most=True)}"
    print_table(
        "Simplifying", ["Model", "Before", *TOOLS], [*rows, ["All", "", *times]]
    )


def command_times() -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        keep_bytecode(folder)
        run = partial(subprocess.run, check=True, capture_output=True)
        python, out = (sys.executable, "-m"), Path(folder, "out.onnx")
        return best_of(
            1 + ROUNDS,
            lambda: run([*python, "nodegen", "simplify", minilm(), "-o", out]),
            lambda: run([*python, "onnxslim", minilm(), out]),
        )


def conversion_times() -> list[float]:
    path = piper()
    return best_of(
        ROUNDS,
        lambda: onnx.load(path, opset=21),
        lambda: version_converter.convert_version(reference.load(path), 21),
    )


def from_files() -> None:
    jobs = [
        ("`nodegen simplify` on MiniLM", "`onnxslim`", command_times(), 0.5),
        ("Load Piper at opset 21", "onnx's converter", conversion_times(), 5.5),
    ]
    rows = []
    for name, peer, (ours, theirs), target in jobs:
        ratio = verdict(ours / theirs, target, at_most=True)
        rows.append([name, f"{ours:.2f} s", f"{peer}, {theirs:.2f} s", ratio])
    print_table("From a file", ["Job", "nodegen", "Peer", "Ratio"], rows)


def cluttered(layers: int) -> Model:
    """Each layer has a computed shape, a chain, a no-op, a fold and a weight of its own."""
    layer = """
        k{i} = Constant<value_ints=[2, 2]>()  s{i} = Shape<end=1>(x{i})
        t{i} = Concat<axis=0>(s{i}, k{i})  a{i} = Reshape(x{i}, t{i})
        b{i} = Transpose<perm=[0,2,1]>(a{i})  c{i} = Cast<to=1>(b{i})
        d{i} = Transpose<perm=[0,2,1]>(c{i})  e{i} = Flatten(d{i})
        v{i} = Neg(w{i})  x{j} = Mul(e{i}, v{i})"""
    nodes = "".join(layer.format(i=i, j=i + 1) for i in range(layers))
    weights = {f"w{i}": (4,) for i in range(layers)}
    return model(
        f"g (float[n,4] x0) => (float[n,4] x{layers}) {{ {nodes} }}", **weights
    )


def growth() -> None:
    sizes = 5_000, 50_000
    sources = [cluttered(nodes // 10) for nodes in sizes]
    rounds = [[once(with_nodegen, s)[0] for s in sources] for _ in range(ROUNDS)]
    small, large = (min(t) / n for *t, n in zip(*rounds, sizes, strict=True))
    times = [f"{seconds * 1e6:.0f} µs" for seconds in (small, large)]
    print_table(
        "Simplifying, per node",
        ["5,000 nodes", "50,000 nodes", "Ratio"],
        [[*times, verdict(large / small, 1.5, at_most=True)]],
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    against_peers()
    from_files()
    growth()
