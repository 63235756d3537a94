"""Spells literals, docstrings and bracketed lists, laid out as black would.

black has the last word, but it takes half the time on text that it leaves unchanged.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from .._folders import HELPERS_PACKAGE

WIDTH = 88

# Two question marks may start a trigraph.
_CPP_ESCAPED = b'"\\?'
_CPP_PRINTABLE = range(0x20, 0x7F)


class Group(NamedTuple):
    """A bracketed list: `head`, which ends in an opening bracket, items, and `tail`."""

    head: str
    items: list[str | Group]
    tail: str = ")"
    is_tuple: bool = False

    def __str__(self) -> str:
        return self.head + self.inner() + self.tail

    def inner(self) -> str:
        if self.is_tuple and len(self.items) == 1:
            return f"{self.items[0]},"
        return ", ".join(map(str, self.items))


def call(function: str, items: Iterable[str | Group], after: str = "") -> Group:
    return Group(f"{function}(", list(items), f"){after}")


def tuple_of(items: Iterable[str | Group], before: str = "") -> Group:
    return Group(f"{before}(", list(items), is_tuple=True)


def lay_out(code: str | Group, indent: int = 0, after: str = "") -> str:
    """The lines of `code`, the first without its indent."""
    if isinstance(code, str):
        return code + after
    inner = code.inner()
    flat = f"{code.head}{inner}{code.tail}{after}"
    if indent + len(flat) <= WIDTH or not code.items:
        return flat
    margin = "\n" + " " * (indent + 4)
    lone_parameter = code.head.startswith("def ") and len(code.items) == 1
    may_share_line = not (code.is_tuple or lone_parameter)
    if may_share_line and indent + 4 + len(inner) <= WIDTH:
        body = margin + inner
    else:
        body = "".join(margin + lay_out(item, indent + 4, ",") for item in code.items)
    return f"{code.head}{body}\n{' ' * indent}{code.tail}{after}"


def _escaped(text: str) -> str:
    # Whether a rare character counts as printable depends on the Python release, but
    # letters and the common planes do not change.
    return "".join(
        c if c != "\\" and c.isprintable() else c.encode("unicode_escape").decode()
        for c in text
    )


def _string(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    if "\\" in text or not text.isprintable():
        text = _escaped(text)
    return quote + text.replace(quote, f"\\{quote}") + quote


def literal(value: object) -> str:
    """Spells plain data. Text stays text, whatever is in it."""
    if isinstance(value, str):
        return _string(value)
    if isinstance(value, tuple):
        return str(tuple_of(map(literal, value)))
    if isinstance(value, dict):
        entries = (f"{literal(key)}: {literal(item)}" for key, item in value.items())
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, float):
        return repr(value).replace("e+", "e")
    return repr(value)


def _is_plain_docstring(text: str) -> bool:
    """Whether black and the compiler both leave this text alone in triple quotes."""
    is_trimmed = text == text.strip() == text.strip('"')
    return is_trimmed and text.isprintable() and "\\" not in text and '"""' not in text


def docstring(text: str, indent: int = 4) -> str:
    """A class's documentation, in a form that gives `__doc__` exactly this text."""
    if _is_plain_docstring(text):
        return f'"""{text}"""'
    lines = [_string(line) for line in text.splitlines(keepends=True)]
    if len(lines) == 1:
        return f"__doc__ = {lines[0]}"
    margin = "\n" + " " * indent
    summary = text.partition("\n\n")[0]
    if _is_plain_docstring(summary):
        # Editors show only a literal docstring.
        return f'"""{summary}"""\n{margin}__doc__ = {_string(text)}'
    return f"__doc__ = ({''.join(f'{margin}    {line}' for line in lines)}{margin})"


def note(text: str) -> str:
    """A docstring for editors alone: on one line, and near enough."""
    words = _escaped(" ".join(text.split())).replace('"', "'")
    return f'"""{words}"""'


def path_literal(path: str) -> str:
    """Spells a dotted path. A leading dot stands for the subpackage, wherever it is."""
    if path.startswith("."):
        return f'f"{{__package__}}.{HELPERS_PACKAGE}{path}"'
    return literal(path)


def _cpp_character(byte: int) -> str:
    if byte in _CPP_ESCAPED:
        return f"\\{chr(byte)}"
    if byte in _CPP_PRINTABLE:
        return chr(byte)
    # An octal escape ends after three digits; a hexadecimal one would take more.
    return f"\\{byte:03o}"


def cpp_string(value: object) -> str:
    """A literal that holds the text's UTF-8, whatever the compiler's character sets."""
    if not isinstance(value, bytes):
        value = str(value).encode(errors="surrogateescape")
    return '"' + "".join(map(_cpp_character, value)) + '"'
