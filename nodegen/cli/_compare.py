"""`nodegen compare`, with its table of accuracies for the terminal and as CSV."""

from __future__ import annotations

import argparse
import io
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .._wording import printable
from . import _model_options as options
from ._common import DIFFERENT, DONE, Commands

if TYPE_CHECKING:
    from ..execute._internal import Comparison, Row
    from ..graph import Function

_LISTED = 5
# A smaller drop is not worth a line.
_LEAST_DROP = 1.0
# A value this many decibels above the worst output has a hundredth of its noise.
_HARMLESS = 20.0
_COLUMNS = ("depth", "operator", "max error", "cosine", "SNR dB", "drop dB", "value")
_CSV_COLUMNS = (
    "value",
    "operator",
    "depth",
    "output",
    "max_error",
    "cosine",
    "snr_db",
    "drop_db",
    "note",
)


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


def _figure(number: float | None, format: str) -> str:
    if number is None:
        return "-"
    return f"{number:z{format}}"


def _cells(row: Row) -> list[str]:
    error, cosine, snr, note = row.accuracy
    remarks = ", ".join(filter(None, ["output" if row.is_output else "", note]))
    return [
        str(row.depth),
        printable(row.operator),
        _figure(error, ".3g"),
        _figure(cosine, ".6f"),
        _figure(snr, ".1f"),
        _figure(row.drop, ".1f"),
        f"{row.name} ({remarks})" if remarks else row.name,
    ]


def _table_lines(rows: Sequence[Row]) -> Iterator[str]:
    """Yields the table. The name comes last, since it may be of any length."""
    table = [list(_COLUMNS), *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for *cells, name in table:
        columns = zip(cells, "><>>>>", widths, strict=False)
        padded = [f"{cell:{align}{width}}" for cell, align, width in columns]
        yield "  ".join([*padded, name])


def _snr(row: Row) -> float:
    return math.inf if row.accuracy.snr is None else row.accuracy.snr


def _first_errors(rows: Sequence[Row]) -> list[Row]:
    """Returns the worst of the values that are inexact although their inputs are exact."""
    found = [row for row in rows if _snr(row) < row.input_snr == math.inf]
    return sorted(found, key=_snr)[:_LISTED]


def _largest_drops(rows: Sequence[Row]) -> list[Row]:
    """Returns the values that lose most against their inexact inputs, and enough to matter."""
    worst = min((_snr(row) for row in rows if row.is_output), default=math.inf)
    found = [
        row
        for row in rows
        if (row.drop or 0) >= _LEAST_DROP and _snr(row) <= worst + _HARMLESS
    ]
    return sorted(found, key=lambda row: _snr(row) - row.input_snr)[:_LISTED]


def _place(row: Row) -> str:
    return f"{row.operator} '{row.name}', depth {row.depth}"


def _summary_lines(rows: Sequence[Row]) -> Iterator[str]:
    """Says where accuracy is lost, and what is left of it in the outputs."""
    if first := _first_errors(rows):
        yield "Error begins, from exact inputs, at:"
        yield from (f"  {_snr(row):z5.1f} dB  {_place(row)}" for row in first)
    if drops := _largest_drops(rows):
        yield "The SNR drops most, against that of the worst input, at:"
        for row in drops:
            yield f"  {row.input_snr:z5.1f} -> {_snr(row):z5.1f} dB  {_place(row)}"
    if outputs := [row for row in rows if row.is_output and _snr(row) < math.inf]:
        yield "The worst outputs:" if len(outputs) > _LISTED else "Inexact outputs:"
        for row in sorted(outputs, key=_snr)[:_LISTED]:
            yield f"  {_snr(row):z5.1f} dB  {_place(row)}"


def _inert(text: str) -> str:
    """Escapes a cell that a spreadsheet would take for a formula."""
    text = printable(text)
    if text.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{text}"
    return text


def _csv_bytes(rows: Sequence[Row]) -> bytes:
    """Writes the table as CSV. Figures have all their digits, and an undefined one is empty."""
    import csv

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_CSV_COLUMNS)
    for row in rows:
        error, cosine, snr, note = row.accuracy
        place = [_inert(row.name), _inert(row.operator), row.depth, int(row.is_output)]
        writer.writerow([*place, error, cosine, snr, row.drop, note])
    return text.getvalue().encode()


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
    """Returns what makes a file's bytes. Raises, before any model has run, if nothing can."""
    format = out.suffix.lower().removeprefix(".")
    if format == "csv":
        return _csv_bytes
    if format not in ("png", "svg"):
        raise ValueError(f"{out}: the output must be a .csv, .svg or .png file")
    from ._accuracy_plot import plot_bytes

    names = [arguments.a.name, arguments.b.name]
    if names[0] == names[1]:
        names = [str(arguments.a), str(arguments.b)]

    def plot(rows: list[Row]) -> bytes:
        losses = [*_first_errors(rows)[:3], *_largest_drops(rows)]
        return plot_bytes(rows, losses, names, format)

    return plot


def _tabulate(
    rows: list[Row], writers: dict[Path, Callable[[list[Row]], bytes]]
) -> None:
    from .._files import Stage

    # The files come first, since a reader of the long table may close the pipe.
    with Stage() as stage:
        for out, write in writers.items():
            stage.path_for(out).write_bytes(write(rows))
    options.say(*_table_lines(rows), "")
    if summary := list(_summary_lines(rows)):
        options.say(*summary, "")


def _compare(arguments: argparse.Namespace) -> int:
    from ..execute._internal import (
        Tolerance,
        accuracy_table,
        compare_pairs,
        outputs_suffice,
        pairs_for,
    )

    writers = {out: _writer(out, arguments) for out in arguments.out}
    a = options.load_model(arguments.a, arguments)
    b = options.load_model(arguments.b, arguments)
    for out, function in itertools.product(writers, [a, b]):
        inputs = [arguments.a, arguments.b, arguments.inputs]
        options.refuse_to_overwrite(out, function, inputs)
    feeds = options.feed_sets([a, b], arguments)
    tolerance = Tolerance(arguments.rtol, arguments.atol)
    measures = arguments.all or bool(writers)
    pairs = pairs_for(a, b)
    outputs_first = not measures and outputs_suffice(a, b, pairs)
    result = compare_pairs(a, b, pairs, feeds, tolerance, measures, outputs_first)
    if measures:
        _tabulate(accuracy_table(a, {p: result.accuracies[p] for p in pairs}), writers)
    if result.difference:
        options.say(result.difference)
    options.say(result)
    _say_what_was_left_out(result, arguments.a, a)
    _say_what_was_left_out(result, arguments.b, b)
    if result.difference:
        return DIFFERENT
    return DONE
