"""What the commands may use of this package, beyond its public names."""

from ._accuracy_table import Row, accuracy_table
from ._backends import (
    TORCH,
    TORCH_DOMAIN,
    Backend,
    backend,
    for_file,
    is_from_torch,
    refuse_older_library,
    session_options,
    using_libraries,
)
from ._capture import Place, Places, Spot, outermost
from ._closeness import Tolerance
from ._compare import Comparison, compare_pairs, outputs_suffice
from ._feeds import unreadable_feed
from ._mixed import BodyCalls
from ._pairing import pairs_by_name, pairs_for
from ._random_feeds import RandomFeeds
from ._run import Program, Watcher

__all__ = [
    "TORCH",
    "TORCH_DOMAIN",
    "Backend",
    "BodyCalls",
    "Comparison",
    "Place",
    "Places",
    "Program",
    "RandomFeeds",
    "Row",
    "Spot",
    "Tolerance",
    "Watcher",
    "accuracy_table",
    "backend",
    "compare_pairs",
    "for_file",
    "is_from_torch",
    "outermost",
    "outputs_suffice",
    "pairs_by_name",
    "pairs_for",
    "refuse_older_library",
    "session_options",
    "unreadable_feed",
    "using_libraries",
]
