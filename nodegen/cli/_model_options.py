"""The options that the commands on model files share."""

from __future__ import annotations

import argparse
import math
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from .._folders import real_files
from .._wording import printable
from ._common import users_code

if TYPE_CHECKING:
    from ..execute._internal import Backend
    from ..graph import Function, Node

_LARGEST_NUMBER = 2**63 - 1


def say(*lines: object) -> None:
    """Prints lines that may hold a model's own text."""
    for line in lines:
        print(printable(str(line)))


def whole_number(text: str) -> int:
    """Parses an option that takes an integer from 0 up."""
    try:
        number = int(text)
    except ValueError:
        number = -1
    if number < 0:
        raise argparse.ArgumentTypeError(f"expected an integer from 0 up, not {text!r}")
    return number


def _int64(text: str) -> int:
    number = whole_number(text)
    if number > _LARGEST_NUMBER:
        raise argparse.ArgumentTypeError(f"{text} is too large")
    return number


def _tolerance(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or number < 0:
        raise argparse.ArgumentTypeError(
            f"expected a finite number from 0 up, not {text!r}"
        )
    return number


def add_load_options(parser: argparse.ArgumentParser) -> None:
    """Adds the options that `load_model` reads."""
    parser.add_argument(
        "--dialect",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="a generated package, by import path or folder; may be repeated",
    )
    parser.add_argument(
        "--opset", type=_int64, help="convert an ONNX model to this opset first"
    )
    parser.add_argument(
        "--trust",
        action="store_true",
        help="open a .pt2 file even if that runs code from it",
    )


def dim_and_size(text: str) -> tuple[str, int]:
    """Parses an option that takes NAME=SIZE."""
    name, _, size = text.rpartition("=")
    if not name or not size.isdecimal():
        raise argparse.ArgumentTypeError(f"expected NAME=SIZE, not '{text}'")
    return name, _int64(size)


def _dim_and_formula(text: str) -> tuple[str, int | str]:
    from ..graph.dims import names_in

    name, _, formula = text.rpartition("=")
    if name and names_in(formula.strip()):
        return name, formula.strip()
    return dim_and_size(text)


def add_library_option(parser: argparse.ArgumentParser) -> None:
    """Adds `--library`."""
    parser.add_argument(
        "--library",
        action="append",
        default=[],
        metavar="FILE",
        help="kernels for onnxruntime, as a shared library; may be repeated",
    )


def libraries_in_use(arguments: argparse.Namespace) -> AbstractContextManager[None]:
    """Has a command that runs a model use those of `--library`."""
    if "inputs" not in arguments or not arguments.library:
        return nullcontext()
    from ..execute._internal import session_options, using_libraries

    paths = real_files(arguments.library)
    # A file that does not load is no fault of the model's.
    session_options(paths)
    return using_libraries(paths)


def add_feed_options(parser: argparse.ArgumentParser) -> None:
    """Adds the options that `feed_sets` and `libraries_in_use` read."""
    add_library_option(parser)
    parser.add_argument(
        "--inputs", type=Path, metavar="FEEDS.npz", help="default: random inputs"
    )
    parser.add_argument(
        "--seed", type=whole_number, default=0, help="of the random inputs; default: 0"
    )
    parser.add_argument(
        "--dim",
        action="append",
        type=_dim_and_formula,
        default=[],
        metavar="NAME=SIZE",
        help="an open dim of the random inputs, as in n=4 or total=past+new; default: a small size that fits",
    )


def add_tolerance_options(parser: argparse.ArgumentParser) -> None:
    """Adds `--rtol` and `--atol`."""
    parser.add_argument("--rtol", type=_tolerance, help="default: by the element kind")
    parser.add_argument(
        "--atol",
        type=_tolerance,
        help="default: by that, and by the size of the values",
    )


def add_types_option(parser: argparse.ArgumentParser) -> None:
    """Adds the option that `save_model` reads, besides `--out`."""
    parser.add_argument(
        "--types",
        action="store_true",
        help="declare every derived type in the ONNX file that is written",
    )


def save_model(
    backend: Backend,
    function: Function,
    arguments: argparse.Namespace,
    feeds: Callable[[], dict[str, object]],
) -> None:
    """Writes `function` to `--out`. `feeds` is called if the format needs examples."""
    from ..execute._internal import is_from_torch

    # A PyTorch program always has its types.
    if arguments.types and not is_from_torch(function):
        from ..onnx import infer_types

        infer_types(function.module, declare_all=True)
    backend.save(function, arguments.out, feeds)


def load_model(
    path: Path,
    arguments: argparse.Namespace,
    dialects: Sequence[ModuleType] = (),
    **for_onnx: bool,
) -> Function:
    """Loads a model's main function, with `dialects` and those of `--dialect`.

    `for_onnx` has further options of `load_file`.
    """
    from ..execute._internal import for_file

    packages: list[ModuleType | str] = [
        *dialects,
        *map(dialect_package, arguments.dialect),
    ]
    if for_onnx and path.suffix != ".pt2":
        from ..onnx._internal import load_file

        return load_file(
            path, packages, arguments.opset, checks_names=True, **for_onnx
        ).main
    return for_file(path).load(path, packages, arguments.opset, arguments.trust).main


def all_operations(function: Function) -> list[Node]:
    """Returns the nodes that compute, with those in bodies."""
    from ..graph import nested_functions
    from ..graph.queries import operations

    return [node for f in nested_functions(function) for node in operations(f)]


def dialect_package(package: str) -> str:
    """Imports a package, so that its faults are not blamed on the model."""
    from ..graph._internal import find_dialects

    name = _importable(package)
    with users_code(f"importing the dialect '{package}'"):
        find_dialects([name], installed=False)
    return name


def _importable(package: str) -> str:
    """Returns the import path of a package that is given by that, or by its folder."""
    if all(part.isidentifier() for part in package.split(".")):
        sys.path.append("")
        return package
    folder = Path(os.path.realpath(package, strict=True))
    sys.path.append(str(folder.parent))
    return folder.name


def backend_for_output(model: Path, out: Path) -> Backend:
    """Returns the backend that writes `out`. Raises unless that has the format of `model`."""
    from ..execute._internal import for_file

    if for_file(out) is not for_file(model) or out.suffix in (".npy", ".npz"):
        raise ValueError(f"{out}: the output must have the format of {model}")
    return for_file(out)


def refuse_to_overwrite(
    out: Path, function: Function, inputs: Iterable[Path | None]
) -> None:
    """Raises if `out` is, under any name, a file of the function's weights or an input."""
    from ..onnx._internal import data_files

    if not out.exists():
        return
    for path in data_files(function.module):
        if path.exists() and out.samefile(path):
            raise ValueError(f"{out} holds the model's weights; choose another output")
    for path in filter(None, inputs):
        if path.exists() and out.samefile(path):
            raise ValueError(f"{out} is the input {path}; choose another output")


def feed_sets(
    functions: Sequence[Function],
    arguments: argparse.Namespace,
    trial: Function | None = None,
) -> Iterable[dict[str, object]]:
    """Returns sets of feeds for all of `functions`.

    Random ones suit `trial`, or else the first.
    """
    from ..execute._internal import RandomFeeds
    from ._npz import load_feeds

    if arguments.inputs is not None:
        return [load_feeds(arguments.inputs, functions)]
    if trial is None:
        trial = functions[0]
    feeds = RandomFeeds(functions, trial, dict(arguments.dim), arguments.seed)
    if feeds.sizes:
        say(f"Random inputs, with {feeds.sizes_text()}.")
    return feeds


def feeds_for(
    functions: Sequence[Function],
    arguments: argparse.Namespace,
    trial: Function | None = None,
) -> dict[str, object]:
    """Returns the first of `feed_sets`, whose numbers are the most ordinary."""
    return next(iter(feed_sets(functions, arguments, trial)))
