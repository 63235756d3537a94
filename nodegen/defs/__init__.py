"""Definitions: the builders, the YAML reader, the checks and the frozen model."""

__all__: list[str] = []
