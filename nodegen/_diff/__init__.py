"""What changed between two models, whatever their inner names."""

from ._changes import changes, report_lines

__all__ = ["changes", "report_lines"]
