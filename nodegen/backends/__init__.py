"""Plug-ins for build backends. They are found through entry points."""

__all__: list[str] = []
