"""The plot of `nodegen compare --all`: the signal-to-noise ratio by depth."""

from __future__ import annotations

import heapq
import io
import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import starmap

from .._wording import printable
from ..execute._internal import Row

try:
    from matplotlib import style
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator
except ImportError:
    raise ImportError(
        "a plot needs matplotlib: install nodegen's `plot` extra, or `pip install matplotlib`"
    ) from None

_LONGEST_NAME = 70
_BLUE, _RED, _GREY = "#1f6fb2", "#c8401e", "#8c8c8c"
_STYLE = {
    # A `$` in a name starts no formula.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "nodegen",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def _short(name: str) -> str:
    name = printable(name)
    if len(name) <= _LONGEST_NAME:
        return name
    return f"...{name[3 - _LONGEST_NAME :]}"


def _points(rows: Iterable[Row]) -> list[tuple[int, float]]:
    figures = ((row.depth, row.accuracy.snr) for row in rows)
    return [(x, y) for x, y in figures if y is not None and math.isfinite(y)]


def _worst_in_use(rows: Sequence[Row]) -> list[tuple[int, float]]:
    """Finds, at each depth, the worst of the values made there or still to be read.

    So an accurate side branch, such as a mean, makes no spike in the line.
    """
    spans = sorted((x, y, row.read_until) for row in rows for x, y in _points([row]))
    in_use: list[tuple[float, int]] = []
    worst = {}
    for depth, snr, read_until in spans:
        heapq.heappush(in_use, (snr, max(depth + 1, read_until)))
        while in_use[0][1] <= depth:
            heapq.heappop(in_use)
        worst[depth] = in_use[0][0]
    return list(worst.items())


def _draw_values(axes: Axes, rows: Sequence[Row]) -> None:
    points = _points(rows)
    if not points:
        axes.set_yticks([])
        axes.text(0.5, 0.5, "No finite ratio", ha="center", transform=axes.transAxes)
        return
    axes.plot(*zip(*points, strict=True), ".", c=_BLUE, ms=4, alpha=0.45, label="value")
    # Without a least range, a hundredth of a decibel could fill the picture.
    axes.update_datalim([(x, y + step) for x, y in points for step in (-2, 2)])
    line = zip(*_worst_in_use(rows), strict=True)
    axes.plot(*line, c=_BLUE, lw=1.5, label="worst value in use")
    if outputs := _points(row for row in rows if row.is_output):
        axes.plot(*zip(*outputs, strict=True), "D", c="black", ms=5, label="output")


def _draw_infinities(axes: Axes, rows: Sequence[Row]) -> None:
    """Marks infinite ratios along the upper and the lower edge."""
    for snr, height, marker, colour, label in [
        (math.inf, 0.99, "^", _GREY, "exact"),
        (-math.inf, 0.02, "v", _RED, "no signal left"),
    ]:
        if depths := sorted({row.depth for row in rows if row.accuracy.snr == snr}):
            heights, edge = [height] * len(depths), axes.get_xaxis_transform()
            axes.plot(
                depths, heights, marker, c=colour, ms=3, label=label, transform=edge
            )


def _key_line(number: int, row: Row) -> str:
    before = f"{row.input_snr:z.1f}" if row.drop else "exact"
    place = f"{_short(row.operator)}  {_short(row.name)}"
    return f"{number}   {before} to {row.accuracy.snr:z.1f} dB at {place}"


def _draw_losses(axes: Axes, losses: Sequence[Row]) -> None:
    """Numbers the losses, with a key below the axes. Values at one point share a label."""
    labels: dict[tuple[int, float], list[str]] = {}
    for number, row in enumerate(losses, 1):
        point = row.depth, round(row.accuracy.snr or 0, 1)
        labels.setdefault(point, []).append(str(number))
        for depth, snr in _points([row]):
            axes.plot(depth, snr, "o", c=_RED, ms=5)
            if row.drop:
                axes.vlines(depth, snr, row.input_snr, color=_RED, lw=1.5, zorder=3)
    write = partial(axes.annotate, textcoords="offset points", va="top")
    for (depth, snr), numbers in labels.items():
        mark = partial(write, ", ".join(numbers), ha="center", c=_RED)
        if math.isfinite(snr):
            mark((depth, snr), (0, -7))
        else:
            mark((depth, 0), (0, 24), xycoords=axes.get_xaxis_transform())
    key = "\n".join(starmap(_key_line, enumerate(losses, 1)))
    write(key, (0, 0), (0, -46), xycoords="axes fraction", size=9)


def _lay_out(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", pad=26)
    axes.set_xlabel("Depth (nodes on the longest path from the inputs)")
    axes.set_ylabel("Signal-to-noise ratio (dB, higher is closer)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(axis="y", alpha=0.3)
    axes.margins(x=0.02, y=0.12)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc=(0, 1.01), ncols=5, frameon=False)


def plot_bytes(
    rows: Sequence[Row], losses: Sequence[Row], names: Sequence[str], format: str
) -> bytes:
    """Draws a `png` or an `svg`, with the `losses` marked.

    `names` are those of the two models.
    """
    data = io.BytesIO()
    with style.context(["default", _STYLE]):
        figure = Figure(figsize=(10, 6), dpi=120, layout="constrained")
        axes = figure.subplots()
        _draw_values(axes, rows)
        _draw_infinities(axes, rows)
        _draw_losses(axes, losses)
        _lay_out(axes, f"{_short(names[1])} against {_short(names[0])}")
        figure.savefig(data, format=format, metadata={"Date": None})
    return data.getvalue()
