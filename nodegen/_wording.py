"""Words messages, and makes the text that they quote safe to show."""

from collections.abc import Iterable


def counted(count: int, noun: str, format: str = "") -> str:
    """Returns text such as "1 node" or "2 nodes". `format` is that of the number."""
    ending = "" if count == 1 else "s"
    return f"{count:{format}} {noun}{ending}"


def printable(text: str, kept: str = "") -> str:
    """Escapes each character that a terminal would obey, but for those in `kept`."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in kept else repr(c)[1:-1] for c in text)


def printable_lines(text: str) -> str:
    """Escapes as `printable` does, but keeps line breaks, tabs and fixed spaces."""
    return printable(text, kept="\n\t\xa0")


def suggestion(name: str, known: Iterable[str]) -> str:
    """Returns the tail of a message about a misspelt name; empty if nothing is close."""
    import difflib

    close = difflib.get_close_matches(str(name), list(known), n=3)
    if not close:
        return ""
    return f"; did you mean {' or '.join(map(repr, close))}?"
