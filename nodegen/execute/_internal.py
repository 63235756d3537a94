"""What the commands may use of this package, beyond its public names."""

from ._arrays import converted, is_narrow, widened
from ._backends import Backend, for_file
from ._compare import Comparison, compare_pairs, pairs_for
from ._feeds import unreadable_feed
from ._mismatch import Tolerance
from ._pairing import pairs_by_name
from ._random_feeds import RandomFeeds
from ._reference import (
    FloatErrors,
    evaluate_reference,
    reference_function,
    reference_values,
)

__all__ = [
    "Backend",
    "Comparison",
    "FloatErrors",
    "RandomFeeds",
    "Tolerance",
    "compare_pairs",
    "converted",
    "evaluate_reference",
    "for_file",
    "is_narrow",
    "pairs_by_name",
    "pairs_for",
    "reference_function",
    "reference_values",
    "unreadable_feed",
    "widened",
]
