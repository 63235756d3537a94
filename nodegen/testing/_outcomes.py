"""What one instance can show, other than that all is well."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._rewrite import ElemKindError
from ..graph import GraphError, VerificationError
from ..graph._internal import elem_kind_problems
from ..graph.dims import NotKnown

if TYPE_CHECKING:
    from ._instances import Instance

# How onnxruntime, PyTorch and numpy object to an element kind. They have no class for it.
_KIND_COMPLAINT = re.compile(r"Type Error|[Tt]ype parameter|dtype")
NARROW_IT = "If the node is not meant for such an instance, refuse it under `verify`."


def reason(error: BaseException) -> str:
    """Returns an error's message, on one line."""
    text = " ".join(str(error).split())
    if isinstance(error, GraphError | SkipInstance):
        return text
    return f"{type(error).__name__}: {text}"


def _error_chain(error: BaseException | None) -> Iterator[BaseException]:
    """Yields an error, and those that it rewords."""
    while error is not None:
        yield error
        is_reworded = error.__suppress_context__
        error = error.__cause__ or (error.__context__ if is_reworded else None)


def _is_about_kinds(error: BaseException) -> bool:
    if isinstance(error, VerificationError):
        return any(p in elem_kind_problems(p.node) for p in error.problems)
    return isinstance(error, ElemKindError)


class SkipInstance(Exception):
    """The instance shows nothing: it is not valid, or lies outside a domain."""


class Refused(SkipInstance):
    """A graph could not be built or run, because of `error`. `text` may reword that."""

    def __init__(self, error: BaseException, text: str | None = None) -> None:
        super().__init__(text or reason(error))
        chain = list(_error_chain(error))
        self.is_about_kinds = any(map(_is_about_kinds, chain))
        self.is_about_kinds |= bool(_KIND_COMPLAINT.search(str(self)))
        self.lacks_a_type = any(isinstance(link, NotKnown) for link in chain)


class Unsupported(SkipInstance):
    """The runtime cannot run a graph, which may be valid all the same."""


class NoKernel(Unsupported):
    """The runtime lacks an operator, at least for these element kinds."""


class NoMeaning(Unsupported):
    """The graph has a node that nothing can compute."""


@dataclass
class Counterexample(Exception):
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
    """Returns the evidence for a mistake that shows as an error."""
    return [("expected", expected), ("got", f"an error: {error}")]
