"""`nodegen hook`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from .._wording import counted
from . import _model_options as options
from ._errors import DONE
from ._parsing import Commands

if TYPE_CHECKING:
    from ..execute._internal import Place
    from ..graph import Function

_ITEMS_AT_EACH_END = 4


def register(commands: Commands) -> None:
    """Adds the command."""
    parser = commands.add_parser(
        "hook", help="cut a model at a node, or see the node's values"
    )
    parser.add_argument("model", metavar="MODEL", type=Path)
    parser.add_argument(
        "node", metavar="NODE", help="the name of a node or of a value, in a body too"
    )
    parser.add_argument(
        "-o",
        "--out",
        type=Path,
        help="a .npz file gets the values; any other, the cut model",
    )
    parser.add_argument(
        "--hook-inputs", action="store_true", help="the node's inputs as well"
    )
    options.add_feed_options(parser)
    options.add_load_options(parser)
    parser.set_defaults(run=_hook)


def _value_text(value: object) -> str:
    import numpy

    if value is None:
        return "no value"
    if isinstance(value, list | dict):
        return counted(len(value), "item")
    if not isinstance(value, numpy.ndarray):
        return repr(value)
    text = f"{value.dtype}{list(value.shape)}"
    if not value.size or value.dtype.kind in "OSUc":
        return text
    with numpy.errstate(all="ignore"):
        real = value.astype("float64")
        return f"{text}, min {real.min():.6g}, mean {real.mean():.6g}, max {real.max():.6g}"


def _lines(label: object, value: object, indent: str = "") -> Iterator[str]:
    """A list is followed by its first and last items."""
    yield f"{indent}{label}: {_value_text(value)}"
    if not isinstance(value, list):
        return
    skipped = range(_ITEMS_AT_EACH_END, len(value) - _ITEMS_AT_EACH_END)
    for index, item in enumerate(value):
        if index not in skipped or len(skipped) == 1:
            yield from _lines(index, item, indent + "  ")
        elif index == skipped.start:
            yield f"{indent}  ... {len(skipped)} more"


def _values_in_a_body(
    function: Function, place: Place, with_inputs: bool, feeds: dict[str, object]
) -> dict[str, object]:
    """As for any other node: all its results, and then its inputs."""
    from ..execute._internal import Spot, Watcher
    from ..graph._internal import unique_name

    node = place.node
    spots = [Spot(v) for v in node.results if v] or list(filter(None, place.spots))
    if with_inputs and node.results:
        spots += [Spot(value, node) for value in node.inputs if value]
    found = Watcher(function, spots).run(feeds)
    values: dict[str, object] = {}
    for spot, data in found.items():
        values[unique_name(spot.value.name, values, {})] = data
    return values


def _hook(arguments: argparse.Namespace) -> int:
    from ..execute import run
    from ..execute._internal import Places, outermost
    from ..graph import hook_node
    from ._npz import save_values

    out = arguments.out
    function = options.load_model(arguments.model, arguments)
    place = Places(function).find(arguments.node)
    outer = outermost(place.node)
    hooked = hook_node(function, outer, arguments.hook_inputs).function

    def feeds() -> dict[str, object]:
        return options.feeds_for([function], arguments, trial=hooked)

    if out and out.suffix != ".npz":
        if outer is not place.node:
            raise ValueError(
                f"'{arguments.node}' is in a body of {outer._label}, where no model can "
                f"end; hook '{outer.name}', or write the values to a .npz file"
            )
        backend = options.backend_for_output(arguments.model, out)
        options.refuse_to_overwrite(out, function, [arguments.inputs])
        backend.save(hooked, out, feeds)
        options.say(f"{out}: {counted(len(hooked) - len(hooked.saves), 'node')}")
        return DONE
    if out:
        options.refuse_to_overwrite(out, function, [arguments.model, arguments.inputs])
    if outer is place.node:
        values = run(hooked, feeds())
    else:
        values = _values_in_a_body(function, place, arguments.hook_inputs, feeds())
    for name, value in values.items():
        options.say(*_lines(name, value))
    if out:
        save_values(out, values)
    return DONE
