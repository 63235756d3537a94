"""`nodegen compare`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from . import _model_options as options
from ._errors import DIFFERENT, DONE
from ._parsing import Commands

if TYPE_CHECKING:
    from ..execute._internal import Comparison
    from ..graph import Function


def register(commands: Commands) -> None:
    """Adds the command."""
    parser = commands.add_parser(
        "compare", help="find the first node at which two models differ"
    )
    parser.add_argument("a", metavar="A", type=Path)
    parser.add_argument("b", metavar="B", type=Path)
    options.add_tolerance_options(parser)
    options.add_feed_options(parser)
    options.add_load_options(parser)
    parser.set_defaults(run=_compare)


def _say_what_was_left_out(result: Comparison, path: Path, function: Function) -> None:
    sides = {side for pair in result.compared() for side in (pair.ours, pair.theirs)}
    names = [
        save.placeholder.name
        for save in function.saves
        if sides.isdisjoint([save, save.input])
    ]
    if names:
        options.say(
            f"Not compared as outputs, since only {path} has them: {', '.join(names)}"
        )


def _compare(arguments: argparse.Namespace) -> int:
    from ..execute._internal import Tolerance, compare_pairs, pairs_for

    a = options.load_model(arguments.a, arguments)
    b = options.load_model(arguments.b, arguments)
    feeds = options.feeds_for([a, b], arguments)
    tolerance = Tolerance(arguments.rtol, arguments.atol)
    result = compare_pairs(a, b, pairs_for(a, b), feeds, tolerance)
    if result.difference:
        options.say(result.difference)
    options.say(result)
    _say_what_was_left_out(result, arguments.a, a)
    _say_what_was_left_out(result, arguments.b, b)
    if result.difference:
        return DIFFERENT
    return DONE
