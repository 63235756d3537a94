"""The tests that follow from definitions."""

from ._cases import cases

__all__ = ["cases"]
