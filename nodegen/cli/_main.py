"""Parses the command line, and turns failures into messages and exit codes."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from .. import __version__
from . import _build, _compare, _definitions, _inspect, _test, _transform, _vectors
from ._common import (
    BAD_INPUT,
    BROKEN_PIPE,
    INTERRUPTED,
    plain_warnings,
    report,
    report_unexpected,
)
from ._model_options import libraries_in_use

_COMMAND_GROUPS = (
    _build,
    _test,
    _vectors,
    _definitions,
    _inspect,
    _compare,
    _transform,
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nodegen",
        description="Generates typed graph node classes from YAML definitions.",
        epilog="Exit codes: 0 done, 1 stale or different, 2 bad input.",
    )
    parser.add_argument("--version", action="version", version=f"nodegen {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for group in _COMMAND_GROUPS:
        group.register(commands)
    return parser


def _escape_what_cannot_be_encoded() -> None:
    """Escapes what a pipe in ASCII or cp1252 cannot carry, since names may hold any character."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the `nodegen` command with these arguments, and returns its exit code."""
    if argv is None:
        # The process is ours. It makes many objects and frees few, and at its end none
        # needs freeing.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    _escape_what_cannot_be_encoded()
    arguments = _parser().parse_args(argv)
    try:
        with plain_warnings(), libraries_in_use(arguments):
            code: int = arguments.run(arguments)
        print(end="", flush=True)  # a closed stdout is None, which print accepts
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # As with `| head`. This keeps the exit from flushing again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except Exception as error:
        if report(error):
            return BAD_INPUT
        if sys.flags.dev_mode:
            raise
        report_unexpected(error)
        return BAD_INPUT
    return code
