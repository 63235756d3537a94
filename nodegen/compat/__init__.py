"""Finds the changes between two sets of definitions that break someone."""

__all__: list[str] = []
