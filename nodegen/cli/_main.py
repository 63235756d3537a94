"""Parses the command line, and turns failures into messages and exit codes."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from .. import __version__
from . import _build, _definitions, _models, _rewrite, _scaffold
from ._errors import BAD_INPUT, report

_COMMAND_GROUPS = (_build, _definitions, _scaffold, _models, _rewrite)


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


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and gives its exit code."""
    arguments = _parser().parse_args(argv)
    try:
        code: int = arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as with `| head`; keep the exit from flushing again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if not report(error):
            raise
        return BAD_INPUT
    return code
