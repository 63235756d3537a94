"""Makes a model's own text safe to show."""

from __future__ import annotations


def printable(text: str) -> str:
    """`text` on one line, with an escape for each character that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(map(_visible, text))


def _visible(character: str) -> str:
    if character.isprintable():
        return character
    return repr(character)[1:-1]
