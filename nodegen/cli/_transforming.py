"""What the commands that read a model, change it and write it have in common."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from . import _model_options as options
from ._errors import DIFFERENT, DONE

if TYPE_CHECKING:
    from ..graph import Function


def add_options(parser: argparse.ArgumentParser) -> None:
    """Adds the options that `transform` reads, but for the model."""
    parser.add_argument(
        "-o", "--out", type=Path, required=True, help="the model to write"
    )
    parser.add_argument(
        "--verify",
        action="store_true",
        help="run both models, and write nothing if they differ",
    )
    options.add_tolerance_options(parser)
    options.add_feed_options(parser)
    options.add_load_options(parser)


def _agree(
    original: Function,
    changed: Function,
    arguments: argparse.Namespace,
    outputs_decide: bool,
) -> bool:
    from ..execute._internal import Tolerance, compare_pairs, pairs_by_name

    feeds = options.feed_sets([original, changed], arguments)
    # A rule hands each name on to the value's replacement, which must keep its kind.
    pairs = pairs_by_name(original, changed)
    if outputs_decide:
        pairs = [pair._replace(is_guess=not pair.has_output) for pair in pairs]
    tolerance = Tolerance(arguments.rtol, arguments.atol, mixes_floats=False)
    result = compare_pairs(original, changed, pairs, feeds, tolerance)
    if result.difference:
        options.say(result.difference, result, f"{arguments.out} was not written.")
        return False
    options.say(result, "Both models agree.")
    return True


def transform(
    arguments: argparse.Namespace,
    change: Callable[[Function], None],
    dialects: Sequence[ModuleType] = (),
    outputs_decide: bool = False,
) -> int:
    """Gives the exit code. Without `outputs_decide`, inner values must agree too."""
    backend = options.backend_for_output(arguments.model, arguments.out)
    original = options.load_model(arguments.model, arguments, dialects)
    options.refuse_to_overwrite(arguments.out, original, [arguments.inputs])
    function = original.module.clone().main
    change(function)
    if arguments.verify and not _agree(original, function, arguments, outputs_decide):
        return DIFFERENT
    backend.save(
        function,
        arguments.out,
        lambda: options.feeds_for([original, function], arguments),
    )
    return DONE
