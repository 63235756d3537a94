"""The options that the commands on model files share."""

from __future__ import annotations

import argparse
import sys
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._files import Stage

if TYPE_CHECKING:
    from ..graph import Function, Node


def add_load_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dialect",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="a generated package, by import path or folder; may be repeated",
    )
    parser.add_argument(
        "--opset", type=int, help="convert an ONNX model to this opset first"
    )


def _dim(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name or not size.isdecimal():
        raise argparse.ArgumentTypeError(f"expected NAME=SIZE, not '{text}'")
    return name, int(size)


def add_feed_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--inputs", type=Path, metavar="FEEDS.npz", help="default: random inputs"
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="of the random inputs; default: 0"
    )
    parser.add_argument(
        "--dim",
        action="append",
        type=_dim,
        default=[],
        metavar="NAME=SIZE",
        help="a named dim of the random inputs; default: 2",
    )


def add_tolerance_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rtol", type=float, default=1e-4, help="default: %(default)s")
    parser.add_argument("--atol", type=float, default=1e-5, help="default: %(default)s")


def load_model(
    path: Path, arguments: argparse.Namespace, dialects: Sequence[Any] = ()
) -> Function:
    from ..execute._backends import for_file

    packages = [*dialects, *map(_importable, arguments.dialect)]
    return for_file(path).load(path, packages, arguments.opset).main


def _importable(package: str) -> str:
    """The import path of a package that is given by that, or by its folder."""
    if all(part.isidentifier() for part in package.split(".")):
        sys.path.append("")
        return package
    folder = Path(package).resolve(strict=True)
    sys.path.append(str(folder.parent))
    return folder.name


def backend_for_output(model: Path, out: Path) -> Any:
    from ..execute._backends import for_file

    if for_file(out) is not for_file(model) or out.suffix in (".npy", ".npz"):
        raise ValueError(f"{out}: the output must have the format of {model}")
    return for_file(out)


def find_node(function: Function, name: str) -> Node:
    """By its own name, or by that of a result or an output: many nodes have none."""
    from ..graph._errors import suggestion

    nodes = {save.placeholder.name: save.input.node for save in function.saves}
    nodes |= {value.name: node for node in function for value in node.results if value}
    nodes |= {node.name: node for node in function}
    if name not in nodes and name in function.module._storage.by_name:
        raise ValueError(
            f"'{name}' is an input or a constant; name a node that reads it"
        )
    if name not in nodes:
        raise ValueError(
            f"the model has no node or value '{name}'{suggestion(name, nodes)}"
        )
    return nodes[name]


def feeds_for(function: Function, arguments: argparse.Namespace) -> dict[str, Any]:
    import numpy

    from ..execute._feeds import random_feeds
    from ..graph._errors import suggestion

    if arguments.inputs is None:
        named = {
            d for p in function.inputs for d in p.type.dims or () if isinstance(d, str)
        }
        for name in dict(arguments.dim).keys() - named:
            raise ValueError(
                f"no input has a dim called '{name}'{suggestion(name, named)}"
            )
        return random_feeds(function, arguments.seed, dict(arguments.dim))
    with arguments.inputs.open("rb") as file:
        try:
            return dict(numpy.lib.npyio.NpzFile(file))
        except (zipfile.BadZipFile, ValueError, EOFError) as error:
            raise ValueError(
                f"{arguments.inputs} is not a .npz file of arrays: {error}"
            ) from None


def save_arrays(path: Path, values: Mapping[str, Any]) -> None:
    """As numpy.savez, which cannot take every name. A sequence's items are numbered."""
    import numpy

    with Stage() as stage, zipfile.ZipFile(stage.path_for(path), "w") as archive:
        for name, value in values.items():
            items = (
                {f"{name}:{i}": v for i, v in enumerate(value)}
                if isinstance(value, list)
                else {name: value}
            )
            for key, item in items.items():
                array = numpy.asarray(item)
                with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                    numpy.save(
                        file, array.astype(str) if array.dtype.kind == "O" else array
                    )
