"""What the command may use of this package, beyond its public names."""

from ._cache import Suite
from ._library import libraries
from ._suite import (
    DEFAULT_TRIALS,
    Entry,
    ModelFile,
    Result,
    Settings,
    results,
    vector_entries,
)

__all__ = [
    "DEFAULT_TRIALS",
    "Entry",
    "ModelFile",
    "Result",
    "Settings",
    "Suite",
    "libraries",
    "results",
    "vector_entries",
]
