"""`nodegen compare`."""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from . import _model_options as options
from ._errors import DIFFERENT, DONE
from ._parsing import Commands

if TYPE_CHECKING:
    from ..execute._internal import Comparison, Row
    from ..graph import Function


def register(commands: Commands) -> None:
    """Adds the command."""
    parser = commands.add_parser(
        "compare", help="find where two models differ, and by how much"
    )
    parser.add_argument("a", metavar="A", type=Path)
    parser.add_argument("b", metavar="B", type=Path)
    parser.add_argument(
        "--all",
        action="store_true",
        help="tabulate each shared value's largest error, cosine and signal-to-noise ratio",
    )
    parser.add_argument(
        "-o",
        "--out",
        type=Path,
        action="append",
        default=[],
        help="a .csv file gets that table, and a .svg or .png file a plot of the ratio by depth; implies --all; may be repeated",
    )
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


def _writer(out: Path, arguments: argparse.Namespace) -> Callable[[list[Row]], bytes]:
    """Raises, before any model has run, if the file could not be made."""
    format = out.suffix.lower().removeprefix(".")
    if format == "csv":
        from ._accuracy_text import csv_bytes

        return csv_bytes
    if format not in ("png", "svg"):
        raise ValueError(f"{out}: the output must be a .csv, .svg or .png file")
    from ._accuracy_plot import plot_bytes

    names = [arguments.a.name, arguments.b.name]
    if names[0] == names[1]:
        names = [str(arguments.a), str(arguments.b)]
    return lambda rows: plot_bytes(rows, names, format)


def _tabulate(
    rows: list[Row], writers: dict[Path, Callable[[list[Row]], bytes]]
) -> None:
    from .._files import Stage
    from ._accuracy_text import summary_lines, table_lines

    # The files come first, since a reader of the long table may close the pipe.
    with Stage() as stage:
        for out, write in writers.items():
            stage.path_for(out).write_bytes(write(rows))
    options.say(*table_lines(rows), "")
    if summary := list(summary_lines(rows)):
        options.say(*summary, "")


def _compare(arguments: argparse.Namespace) -> int:
    from ..execute._internal import Tolerance, accuracy_table, compare_pairs, pairs_for

    writers = {out: _writer(out, arguments) for out in arguments.out}
    a = options.load_model(arguments.a, arguments)
    b = options.load_model(arguments.b, arguments)
    for out, function in itertools.product(writers, [a, b]):
        inputs = [arguments.a, arguments.b, arguments.inputs]
        options.refuse_to_overwrite(out, function, inputs)
    feeds = options.feed_sets([a, b], arguments)
    tolerance = Tolerance(arguments.rtol, arguments.atol)
    measures = arguments.all or bool(writers)
    result = compare_pairs(a, b, pairs_for(a, b), feeds, tolerance, measures)
    if measures:
        _tabulate(accuracy_table(a, result.accuracies), writers)
    if result.difference:
        options.say(result.difference)
    options.say(result)
    _say_what_was_left_out(result, arguments.a, a)
    _say_what_was_left_out(result, arguments.b, b)
    if result.difference:
        return DIFFERENT
    return DONE
