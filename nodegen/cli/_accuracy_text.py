"""The table of `nodegen compare --all`, for the terminal and as CSV."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterator, Sequence

from ..execute._internal import Row
from ..graph._internal import printable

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


def table_lines(rows: Sequence[Row]) -> Iterator[str]:
    """The name comes last, since it may be of any length."""
    table = [list(_COLUMNS), *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for *cells, name in table:
        padded = map("{:{}{}}".format, cells, "><>>>>", widths)
        yield "  ".join([*padded, name])


def _snr(row: Row) -> float:
    return math.inf if row.accuracy.snr is None else row.accuracy.snr


def first_errors(rows: Sequence[Row]) -> list[Row]:
    """The worst of the values that are inexact although their inputs are exact."""
    found = [row for row in rows if _snr(row) < row.input_snr == math.inf]
    return sorted(found, key=_snr)[:_LISTED]


def largest_drops(rows: Sequence[Row]) -> list[Row]:
    """The values that lose most against their inexact inputs, and enough to matter."""
    worst = min((_snr(row) for row in rows if row.is_output), default=math.inf)
    found = [
        row
        for row in rows
        if (row.drop or 0) >= _LEAST_DROP and _snr(row) <= worst + _HARMLESS
    ]
    return sorted(found, key=lambda row: _snr(row) - row.input_snr)[:_LISTED]


def _place(row: Row) -> str:
    return f"{row.operator} '{row.name}', depth {row.depth}"


def summary_lines(rows: Sequence[Row]) -> Iterator[str]:
    """Says where accuracy is lost, and what is left of it in the outputs."""
    if first := first_errors(rows):
        yield "Error begins, from exact inputs, at:"
        yield from (f"  {_snr(row):z5.1f} dB  {_place(row)}" for row in first)
    if drops := largest_drops(rows):
        yield "The SNR drops most, against that of the worst input, at:"
        for row in drops:
            yield f"  {row.input_snr:z5.1f} -> {_snr(row):z5.1f} dB  {_place(row)}"
    if outputs := [row for row in rows if row.is_output and _snr(row) < math.inf]:
        yield "The worst outputs:" if len(outputs) > _LISTED else "Inexact outputs:"
        for row in sorted(outputs, key=_snr)[:_LISTED]:
            yield f"  {_snr(row):z5.1f} dB  {_place(row)}"


def _inert(text: str) -> str:
    """A spreadsheet takes a cell that starts with one of these for a formula."""
    text = printable(text)
    if text.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{text}"
    return text


def csv_bytes(rows: Sequence[Row]) -> bytes:
    """Figures have all their digits, and an undefined one is an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_CSV_COLUMNS)
    for row in rows:
        error, cosine, snr, note = row.accuracy
        place = [_inert(row.name), _inert(row.operator), row.depth, int(row.is_output)]
        writer.writerow([*place, error, cosine, snr, row.drop, note])
    return text.getvalue().encode()
