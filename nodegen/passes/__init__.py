"""Transformations that work on any dialect, through its def table."""

from ._dead_code import eliminate_dead_code
from ._duplicates import merge_duplicates

__all__ = ["eliminate_dead_code", "merge_duplicates"]
