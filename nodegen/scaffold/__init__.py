"""Writes definitions from operator schemas."""

__all__: list[str] = []
