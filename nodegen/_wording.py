"""Phrases that the messages of several packages share."""


def counted(count: int, noun: str, format: str = "") -> str:
    """As in "1 node" and "2 nodes". `format` is that of the number."""
    ending = "" if count == 1 else "s"
    return f"{count:{format}} {noun}{ending}"
