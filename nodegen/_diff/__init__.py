"""What changed between two models, whatever their inner names."""

from ._changes import Change, changes
from ._report import report_lines

__all__ = ["Change", "changes", "report_lines"]
