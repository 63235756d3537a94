"""How wire names become Python names."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Container

from ._vocabulary import PACKAGE_NAMES, RESERVED_FIELDS

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])")


def _parts(name: str) -> list[str]:
    """The runs of letters and digits, in the form to which Python folds them."""
    folded = unicodedata.normalize("NFKC", name)
    if not folded.isascii():
        folded = "".join(c if f"a{c}".isidentifier() else "_" for c in folded)
    return re.findall(r"[^\x00-/:-@\[-`{-\x7f]+", folded)


def _identifier(name: str, prefix: str) -> str:
    name = unicodedata.normalize("NFKC", name)
    if name and not name.isidentifier():
        return prefix + name
    return name


def _avoid(name: str, reserved: Container[str]) -> str:
    if keyword.iskeyword(name) or name in reserved:
        return f"{name}_"
    return name


def snake_case(name: str) -> str:
    words = "_".join(_parts(name.replace("NaN", "Nan")))
    return _identifier(_WORD_BREAK.sub("_", words).lower(), "n")


def upper_snake_case(name: str) -> str:
    return _identifier(snake_case(name).upper(), "N")


def camel_case(name: str) -> str:
    return _identifier("".join(p[0].upper() + p[1:] for p in _parts(name)), "N")


def field_name(name: str) -> str:
    return _avoid(snake_case(name), RESERVED_FIELDS)


def enum_name(name: str) -> str:
    return _avoid(camel_case(name), PACKAGE_NAMES)


def module_name(source_name: str) -> str:
    """The module for a file's nodes. Files that agree in it share the module."""
    stem = "_".join(_parts(source_name.rpartition(".")[0])).lower()
    return _avoid(_identifier(stem, "n") or "nodes", ("annotations",))


def is_identifier(name: str) -> bool:
    is_folded = unicodedata.normalize("NFKC", name) == name
    return name.isidentifier() and is_folded and not keyword.iskeyword(name)


def is_dotted_path(path: object) -> bool:
    return isinstance(path, str) and all(map(is_identifier, path.split(".")))
