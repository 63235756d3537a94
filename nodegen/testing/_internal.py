"""What the command may use of this package, beyond its public names."""

from ._cases import Case, cases_of, without_meaning
from ._packages import Library, libraries
from ._results import Result, results
from ._trials import DEFAULT_TRIALS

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
