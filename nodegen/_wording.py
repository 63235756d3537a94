"""Words messages, and makes the text that they quote safe to show."""


def counted(count: int, noun: str, format: str = "") -> str:
    """As in "1 node" and "2 nodes". `format` is that of the number."""
    ending = "" if count == 1 else "s"
    return f"{count:{format}} {noun}{ending}"


def printable(text: str, kept: str = "") -> str:
    """Escapes each character that a terminal would obey, but for those in `kept`."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in kept else repr(c)[1:-1] for c in text)


def printable_lines(text: str) -> str:
    """As `printable`, for text that is laid out with lines, tabs and fixed spaces."""
    return printable(text, kept="\n\t\xa0")
