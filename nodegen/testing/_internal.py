"""What the command may use of this package, beyond its public names."""

from ._cases import Case, Result, cases_of, results, without_meaning
from ._library import Library, libraries
from ._search import DEFAULT_TRIALS

__all__ = [
    "DEFAULT_TRIALS",
    "Case",
    "Library",
    "Result",
    "cases_of",
    "libraries",
    "results",
    "without_meaning",
]
