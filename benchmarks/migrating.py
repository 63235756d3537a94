"""Converting between a dialect's versions, and what old versions cost a new process."""

import sys
import tempfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

from harness import best_of, print_table, timed, verdict

from kit import cli, python, start
from nodegen import onnx, passes
from versions_kit import built, chain, install


def package(folder: Path, name: str, versions: tuple[int, ...]):
    for version in versions:
        defs = install(folder / name, version)
        if version != versions[-1]:
            cli("freeze", defs)
    sys.path.append(str(folder / name))
    return built(folder / name, name)


def per_node(ops, count: int) -> list[float]:
    """The time to load, to convert from version 1 to 3, and to convert back."""
    module, f, value = start()
    for _ in range(count // 5):
        value = chain(ops.v1, f, value)
    f.create_save("y", value)
    stored, rounds = onnx.to_proto(module), []
    for _ in range(3):
        loading, module = timed(partial(onnx.load, stored, [ops]))
        up, down = (timed(partial(passes.migrate, module, ops, v))[0] for v in (3, 1))
        rounds.append((loading, up, down))
    return [min(times) / count for times in zip(*rounds, strict=True)]


def importing(folder: Path, name: str):
    code = f"import {name}; {name}.ClampNode"
    return partial(python, "-c", code, cwd=folder / name, check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with redirect_stdout(None):
            ops = package(folder, "third", (1, 2, 3))
            package(folder, "first", (1,))
        rows = [
            [
                job,
                f"{small * 1e6:.0f} µs",
                f"{large * 1e6:.0f} µs",
                verdict(large / small, 1.5, at_most=True),
            ]
            for job, small, large in zip(
                ("Load", "1 to 3", "3 to 1"),
                per_node(ops, 1000),
                per_node(ops, 10_000),
                strict=True,
            )
        ]
        print_table(
            "Versions, per node", ["Job", "1,000 nodes", "10,000 nodes", "Growth"], rows
        )
        old, new = best_of(9, importing(folder, "first"), importing(folder, "third"))
        print(
            f"\nAn import with two old versions, against none: {verdict(new / old, 1.1, at_most=True)}"
        )
