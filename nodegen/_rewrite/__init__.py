"""What passes and formats share: splicing, literals, expansion and write safety."""

from ._backprop import Backprop, is_continuous
from ._expand import DEEPEST_EXPANSION, check_built, expand, expansion_of, is_random
from ._joint import joint_replacement, listing_problem, plan_moves
from ._lower import can_lower, is_native, lower_with
from ._opsets import (
    default_version,
    missing_class,
    missing_feature,
    version_for,
)
from ._splice import (
    MISTAKES,
    ElemKindError,
    Replacement,
    Splicer,
    Values,
    as_values,
    count_problem,
    merge_metadata,
    new_nodes,
)
from ._unused import erase_unused, is_used, must_stay
from ._write_safety import WriteGuard, outer_writes, outermost, write_scope

__all__ = [
    "DEEPEST_EXPANSION",
    "MISTAKES",
    "Backprop",
    "ElemKindError",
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
    "is_native",
    "is_random",
    "is_used",
    "joint_replacement",
    "listing_problem",
    "lower_with",
    "merge_metadata",
    "missing_class",
    "missing_feature",
    "must_stay",
    "new_nodes",
    "outer_writes",
    "outermost",
    "plan_moves",
    "version_for",
    "write_scope",
]
