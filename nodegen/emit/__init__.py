"""From a checked model to files: Jinja, then black, then compile(), then the disk."""

__all__: list[str] = []
