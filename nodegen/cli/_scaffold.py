"""`nodegen scaffold`."""

from __future__ import annotations

import argparse
from pathlib import Path

from .._wording import counted, printable
from ._errors import DONE
from ._parsing import Commands


def register(commands: Commands) -> None:
    """Adds the command."""
    parser = commands.add_parser(
        "scaffold", help="write definitions from operator schemas"
    )
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="onnx, onnxruntime, aten, or a model file for its unknown operators",
    )
    parser.add_argument(
        "-o",
        "--out",
        metavar="DEFS",
        type=Path,
        required=True,
        help="the folder to write",
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--ops",
        nargs="+",
        metavar="OP",
        help="aten: these operators, as in relu or add.Tensor",
    )
    which.add_argument("--all", action="store_true", help="aten: every operator")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    from .._scaffold import from_source, write

    scaffold = from_source(
        arguments.source, arguments.out, arguments.ops or (), arguments.all
    )
    write(scaffold, arguments.out)
    print(printable(f"{arguments.out}: {counted(len(scaffold.nodes), 'definition')}"))
    return DONE
