"""What the commands may use of this package."""

from ._files import write
from ._sources import from_source

__all__ = ["from_source", "write"]
