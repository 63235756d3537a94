"""`nodegen hook`."""

from __future__ import annotations

import argparse
from pathlib import Path

from . import _model_options as options
from ._errors import DONE
from ._parsing import Commands


def register(commands: Commands) -> None:
    """Adds the command."""
    parser = commands.add_parser(
        "hook", help="cut a model at a node, or see the node's values"
    )
    parser.add_argument("model", metavar="MODEL", type=Path)
    parser.add_argument("node", metavar="NODE", help="the name of a node or of a value")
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

    if isinstance(value, list | dict):
        return f"{len(value)} items"
    if not isinstance(value, numpy.ndarray):
        return repr(value)
    text = f"{value.dtype}{list(value.shape)}"
    if not value.size or value.dtype.kind in "OSUc":
        return text
    with numpy.errstate(all="ignore"):
        real = value.astype("float64")
        return f"{text}, min {real.min():.6g}, mean {real.mean():.6g}, max {real.max():.6g}"


def _hook(arguments: argparse.Namespace) -> int:
    from ..execute import run
    from ..graph import hook_node
    from ._npz import save_values

    out = arguments.out
    function = options.load_model(arguments.model, arguments)
    node = options.find_node(function, arguments.node)
    hooked = hook_node(function, node, arguments.hook_inputs).function

    def feeds() -> dict[str, object]:
        return options.feeds_for([function], arguments, trial=hooked)

    if out and out.suffix != ".npz":
        backend = options.backend_for_output(arguments.model, out)
        options.refuse_to_overwrite(out, function, [arguments.inputs])
        backend.save(hooked, out, feeds)
        options.say(f"{out}: {len(hooked) - len(hooked.saves)} nodes")
        return DONE
    if out:
        options.refuse_to_overwrite(out, function, [arguments.model, arguments.inputs])
    values = run(hooked, feeds())
    for name, value in values.items():
        options.say(f"{name}: {_value_text(value)}")
    if out:
        save_values(out, values)
    return DONE
