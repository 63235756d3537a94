"""`nodegen diff`."""

from __future__ import annotations

import argparse
from pathlib import Path

from . import _model_options as options
from ._errors import DIFFERENT, DONE
from ._parsing import Commands


def register(commands: Commands) -> None:
    """Adds the command."""
    parser = commands.add_parser(
        "diff", help="list what changed in a model's structure, members and weights"
    )
    parser.add_argument("a", metavar="A", type=Path)
    parser.add_argument("b", metavar="B", type=Path)
    parser.add_argument(
        "--list", action="store_true", help="print every change, however many"
    )
    options.add_load_options(parser)
    parser.set_defaults(run=_diff)


def _diff(arguments: argparse.Namespace) -> int:
    from .._diff import changes, report_lines

    a = options.load_model(arguments.a, arguments)
    b = options.load_model(arguments.b, arguments)
    found = changes(a, b)
    options.say(*report_lines(found, arguments.list))
    if found:
        return DIFFERENT
    return DONE
