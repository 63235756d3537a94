"""`nodegen cut`."""

from __future__ import annotations

import argparse
from pathlib import Path

from .._wording import counted
from . import _model_options as options
from ._errors import DONE
from ._parsing import Commands


def register(commands: Commands) -> None:
    """Adds the command."""
    parser = commands.add_parser("cut", help="write the part of a model between values")
    parser.add_argument("model", metavar="MODEL", type=Path)
    for flag, dest, help in (
        ("--from", "starts", "the values that become inputs; default: the model's own"),
        ("--to", "ends", "the values that become outputs; default: the model's own"),
    ):
        parser.add_argument(
            flag, dest=dest, nargs="+", action="extend", metavar="NAME", help=help
        )
    parser.add_argument(
        "-o", "--out", type=Path, required=True, help="the model to write"
    )
    options.add_feed_options(parser)
    options.add_load_options(parser)
    parser.set_defaults(run=_cut)


def _cut(arguments: argparse.Namespace) -> int:
    from ..graph import extract

    backend = options.backend_for_output(arguments.model, arguments.out)
    whole = options.load_model(arguments.model, arguments)
    options.refuse_to_overwrite(
        arguments.out, whole, [arguments.model, arguments.inputs]
    )
    part = extract(whole, arguments.starts or (), arguments.ends).main
    backend.save(part, arguments.out, lambda: options.feeds_for([part], arguments))
    options.say(f"{arguments.out}: {counted(len(part) - len(part.saves), 'node')}")
    for input in part.inputs:
        note = "" if input.result.num_uses else " (nothing reads it)"
        options.say(f"input  {input.name}: {input.type}{note}")
    for output in part.outputs:
        options.say(f"output {output.name}: {output.type}")
    return DONE
