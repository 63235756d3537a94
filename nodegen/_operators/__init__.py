"""Makes PyTorch operators of definitions. Importing this needs PyTorch."""

from ._register import register_package

__all__ = ["register_package"]
