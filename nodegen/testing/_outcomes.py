"""What one instance can show, other than that all is well."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ._instances import Instance

NARROW_IT = "If the node is not meant for such an instance, refuse it under `verify`."


class Unfit(Exception):
    """The instance shows nothing: it is not valid, or lies outside a domain."""


class Refused(Unfit):
    """A graph could not be built or run."""


class Unsupported(Unfit):
    """The runtime cannot run a graph, which may be valid all the same."""


class NoKernel(Unsupported):
    """The runtime lacks an operator, at least for these element kinds."""


class NoMeaning(Unsupported):
    """The graph has a node that nothing can compute."""


@dataclass
class Mistake(Exception):
    """The definition is wrong at `instance`.

    `key` says which part of it, and `rows` are labelled lines of evidence. If it
    `rests_on_runtime`, a fault of the runtime's could look the same.
    """

    summary: str
    key: str
    instance: Instance
    rows: Sequence[tuple[str, str]]
    advice: str = ""
    rests_on_runtime: bool = False


def error_rows(expected: str, error: object) -> list[tuple[str, str]]:
    """The evidence for a mistake that shows as an error."""
    return [("expected", expected), ("got", f"an error: {error}")]
