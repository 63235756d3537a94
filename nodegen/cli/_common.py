"""What all commands share: exit codes, warnings, and the messages for bad input."""

from __future__ import annotations

import argparse
import contextlib
import sys
import warnings
from collections.abc import Iterator
from typing import TypeAlias

from .._wording import printable

# Quoted, since the class takes no argument at run time.
Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


DONE = 0
DIFFERENT = 1
BAD_INPUT = 2
# As a shell reports a process that SIGINT or SIGPIPE has ended.
INTERRUPTED = 130
BROKEN_PIPE = 141


def _reason(error: Exception) -> str | None:
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename2 or error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory. {error}".strip()
    if isinstance(error, RecursionError):
        return "the input is nested too deeply"
    if isinstance(error, OSError | ValueError | ImportError):
        return str(error)
    return None


def _print_lines(message: str, indent: str) -> None:
    """Prints a message, which may quote a file's own text, so that it cannot steer the terminal."""
    print(f"\n{indent}".join(map(printable, message.split("\n"))), file=sys.stderr)


def report(error: Exception) -> bool:
    """Prints the error and returns True, unless it looks like a fault in nodegen."""
    from ..defs._internal import DefinitionError

    if isinstance(error, DefinitionError):
        _print_lines(str(error), indent="")
        return True
    reason = _reason(error)
    if reason is None:
        return False
    _print_lines(f"nodegen: error: {reason}", indent="  ")
    return True


def report_unexpected(error: Exception) -> None:
    """Prints an error that nothing foresaw."""
    _print_lines(
        f"nodegen: error: unexpected {type(error).__name__}: {error}\n"
        "The input is damaged, or this is a fault in nodegen. "
        "Set PYTHONDEVMODE=1 to see where it was raised.",
        indent="  ",
    )


def _print_warning(message: Warning | str, *where: object, **how: object) -> None:
    print(printable(f"nodegen: warning: {message}"), file=sys.stderr)


@contextlib.contextmanager
def plain_warnings() -> Iterator[None]:
    """Shows each warning as one line, without the Python source that raised it."""
    with warnings.catch_warnings():
        warnings.showwarning = _print_warning
        yield


@contextlib.contextmanager
def users_code(action: str) -> Iterator[None]:
    """Reports whatever the user's own code raises in here as bad input, even an exit."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, ValueError | ImportError | MemoryError | RecursionError):
            raise
        raise ValueError(f"{action} raised {type(error).__name__}: {error}") from error
