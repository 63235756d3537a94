"""Transformations that work on any dialect, through its def table."""

from ._apply_rules import apply_rules
from ._differentiate import differentiate
from ._duplicates import merge_duplicates
from ._edits import insert, replace
from ._fold import fold_constants
from ._lower import NodeNameAndKind, inline, lower
from ._migrate import migrate
from ._partition import PartitionReport, partition
from ._report import RewriteReport
from ._simplify import eliminate_dead_code, simplify

__all__ = [
    "NodeNameAndKind",
    "PartitionReport",
    "RewriteReport",
    "apply_rules",
    "differentiate",
    "eliminate_dead_code",
    "fold_constants",
    "inline",
    "insert",
    "lower",
    "merge_duplicates",
    "migrate",
    "partition",
    "replace",
    "simplify",
]
