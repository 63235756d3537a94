"""What changed between two models, whatever their inner names."""

from ._changes import changes
from ._report import report_lines

__all__ = ["changes", "report_lines"]
