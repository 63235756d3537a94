"""What the command may use of this package, beyond its public names."""

from ._cases import Case, Failure, cases_of, without_meaning
from ._packages import Library, libraries
from ._trials import DEFAULT_TRIALS

__all__ = [
    "DEFAULT_TRIALS",
    "Case",
    "Failure",
    "Library",
    "cases_of",
    "libraries",
    "without_meaning",
]
