"""What one instance can show, other than that all is well."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from linecache import getline
from traceback import walk_tb
from typing import TYPE_CHECKING

from .._rewrite import ElemKindError
from ..graph import GraphError, VerificationError
from ..graph._internal import elem_kind_problems
from ..graph.dims import NotKnown

if TYPE_CHECKING:
    from ..defs._internal import Position
    from ._instances import Instance

# How onnxruntime, PyTorch and numpy object to an element kind. They have no class for it.
_KIND_COMPLAINT = re.compile(r"Type Error|[Tt]ype parameter|dtype")
# How Python objects to a wrong call. numpy raises other TypeErrors for a kind or a shape.
_MISUSE = re.compile(r"argument|NoneType|not callable|not subscriptable|concatenate")
NARROW_IT = "If the node is not meant for such an instance, refuse it under `verify`."

_PARTS = {
    "type": "a type expression",
    "infer": "a type expression",
    "verify": "a condition under `verify`",
    "reference": "its reference",
    "expand": "its expansion",
    "derivative": "its derivative",
    "replace": "the rule",
}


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


def is_deliberate(error: BaseException) -> bool:
    """Whether a `raise` or an `assert` outside numpy gave the error."""
    *_, (frame, line) = walk_tb(error.__traceback__)
    if frame.f_globals["__name__"].startswith("numpy"):
        return False
    text = getline(frame.f_code.co_filename, line).lstrip()
    return text.startswith("raise ") or isinstance(error, AssertionError)


def slip_in(error: BaseException) -> BaseException | None:
    """Returns the cause of an error, if that is a slip in the code and no way to refuse."""
    *_, cause = _error_chain(error)
    is_slip = isinstance(cause, NameError | AttributeError | KeyError)
    if type(cause) is TypeError:
        is_slip = bool(_MISUSE.search(str(cause)))
    if not is_slip or cause.__traceback__ is None or is_deliberate(cause):
        return None
    return cause


class SkipInstance(Exception):
    """The instance shows nothing: it is not valid, or lies outside a domain."""


class Refused(SkipInstance):
    """A graph could not be built or run, because of `error`. `text` may reword that."""

    def __init__(self, error: BaseException, text: str | None = None) -> None:
        super().__init__(text or reason(error))
        chain = list(_error_chain(error))
        self.is_about_kinds = any(map(_is_about_kinds, chain))
        self.is_about_kinds |= bool(_KIND_COMPLAINT.search(str(self)))
        self.slip = slip_in(error)
        self.lacks_a_type = any(isinstance(link, NotKnown) for link in chain)


class Inapplicable(SkipInstance):
    """The instance is valid and can be computed, but this check has nothing to say of it."""


class Unsupported(SkipInstance):
    """The runtime cannot run a graph, which may be valid all the same."""


class RuntimeCrash(Unsupported):
    """The runtime ended its process, which takes long to start again."""


class NoKernel(Unsupported):
    """The runtime lacks an operator, at least for these element kinds."""


class NoMeaning(Unsupported):
    """The graph has a node that nothing can compute."""


@dataclass
class Counterexample(Exception):
    """The definition is wrong at `instance`.

    `key` says which part of it, and `rows` are labelled lines of evidence. If it
    `rests_on_runtime`, a fault of the runtime's could look the same. `position` is the
    very line, where that is known. The instance is empty if none could be built.
    """

    summary: str
    key: str
    instance: Instance
    rows: Sequence[tuple[str, str]]
    advice: str = ""
    rests_on_runtime: bool = False
    position: Position | None = None


class Slip(Counterexample):
    """An expression of the node or rule `owner` raises an `error` that it cannot mean."""

    def __init__(
        self, owner: str, key: str, instance: Instance, error: BaseException
    ) -> None:
        part = key.partition(".")[0]
        summary = f"{_PARTS.get(part, part)} raises an error"
        rows = error_rows("no error", reason(error))
        super().__init__(summary, key, instance, rows, NARROW_IT)
        self.owner, self.error = owner, error


def error_rows(expected: str, error: object) -> list[tuple[str, str]]:
    """Returns the evidence for a mistake that shows as an error."""
    return [("expected", expected), ("got", f"an error: {error}")]
