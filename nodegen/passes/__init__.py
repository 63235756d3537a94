"""Transformations that work on any dialect, through its def table."""

from ._apply_rules import apply_rules
from ._dead_code import eliminate_dead_code
from ._differentiate import differentiate
from ._duplicates import merge_duplicates
from ._edits import insert, replace
from ._lower import NodeNameAndKind, lower
from ._report import RewriteReport

__all__ = [
    "NodeNameAndKind",
    "RewriteReport",
    "apply_rules",
    "differentiate",
    "eliminate_dead_code",
    "insert",
    "lower",
    "merge_duplicates",
    "replace",
]
