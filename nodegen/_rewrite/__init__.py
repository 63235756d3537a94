"""What passes and formats share: splicing, literals, expansion and write safety."""

from ._backprop import Backprop, is_continuous
from ._built import (
    DEEPEST_EXPANSION,
    MISTAKES,
    Values,
    as_values,
    count_problem,
    expansion_of,
    new_nodes,
)
from ._expand import check_built, expand
from ._lowering import can_lower, lower_with
from ._opsets import (
    default_version,
    missing_class,
    missing_feature,
    version_for,
)
from ._outer_writes import outer_writes, outermost, write_scope
from ._randomness import is_random
from ._replacement import Replacement
from ._splice import Splicer, merge_metadata
from ._unused import erase_unused, is_used, must_stay
from ._write_safety import WriteGuard

__all__ = [
    "DEEPEST_EXPANSION",
    "MISTAKES",
    "Backprop",
    "Replacement",
    "Splicer",
    "Values",
    "WriteGuard",
    "as_values",
    "can_lower",
    "check_built",
    "count_problem",
    "default_version",
    "erase_unused",
    "expand",
    "expansion_of",
    "is_continuous",
    "is_random",
    "is_used",
    "lower_with",
    "merge_metadata",
    "missing_class",
    "missing_feature",
    "must_stay",
    "new_nodes",
    "outer_writes",
    "outermost",
    "version_for",
    "write_scope",
]
