"""What the commands may use of this package."""

from ._findings import findings

__all__ = ["findings"]
