"""C and C++ source for a template's values."""

from __future__ import annotations

# Two question marks may start a trigraph.
_ESCAPED = b'"\\?'
_PRINTABLE = range(0x20, 0x7F)


def _spelled(byte: int) -> str:
    if byte in _ESCAPED:
        return f"\\{chr(byte)}"
    if byte in _PRINTABLE:
        return chr(byte)
    # An octal escape ends after three digits; a hexadecimal one would take more.
    return f"\\{byte:03o}"


def cpp_string(value: object) -> str:
    """A literal that holds the text's UTF-8, whatever the compiler's character sets."""
    if not isinstance(value, bytes):
        value = str(value).encode(errors="surrogateescape")
    return '"' + "".join(map(_spelled, value)) + '"'
