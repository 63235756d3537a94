"""Exit codes, and the messages for failures that are the input's fault."""

from __future__ import annotations

import sys

DONE, DIFFERENT, BAD_INPUT = 0, 1, 2


def report(error: Exception) -> bool:
    """Prints the error and gives True, unless it looks like a fault in nodegen."""
    from ..defs._source import DefinitionError

    if isinstance(error, DefinitionError):
        message = str(error)
    elif isinstance(error, OSError) and error.strerror and error.filename:
        message = (
            f"nodegen: error: {error.filename2 or error.filename}: {error.strerror}"
        )
    elif isinstance(error, OSError | ValueError | ImportError):
        message = f"nodegen: error: {error}"
    else:
        return False
    print(message, file=sys.stderr)
    return True
