"""Hand-written helpers that the shipped definitions call. None of this is public."""

__all__: list[str] = []
