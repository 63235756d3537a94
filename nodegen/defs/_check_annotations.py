"""Checks `annotations`. Nothing declares their types, so their spelling decides."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from enum import Enum

from .._spec import NO_ANNOTATIONS, Annotations, parse_bool, parse_float, parse_int
from ._drafts import Options, is_valid_name
from ._source import Position, Text, fail, locate
from ._yaml import MAX_DEPTH, Entries

_DIGITS = "[0-9]+(_[0-9]+)*"
_INT = f"[-+]?({_DIGITS}|0x(_?[0-9a-f])+|0o(_?[0-7])+|0b(_?[01])+)"
_DECIMAL = rf"(\.{_DIGITS}|{_DIGITS}(\.({_DIGITS})?)?)(e[-+]?[0-9]+)?"
# By YAML's tag: the spellings in lower case, and their reader. The first that fits counts.
_SCALARS: dict[str, tuple[str, Callable[[str], object]]] = {
    "null": ("null|~|", lambda text: None),
    "bool": ("true|false", parse_bool),
    "int": (_INT, parse_int),
    "float": (rf"[-+]?({_DECIMAL}|\.inf)|\.nan", parse_float),
}
# Python refuses to write an int of some thousand digits.
_MOST_BITS = 4096
_TOO_LARGE = "this number is too large; quote it if it is text"


def _scalar(text: Text) -> object:
    spelling = text.lower()
    for tag, (pattern, parse) in _SCALARS.items():
        if (text.is_plain or text.tag == tag) and re.fullmatch(pattern, spelling):
            try:
                return parse(spelling)
            except ValueError:
                raise fail(text.position, _TOO_LARGE) from None
    if text.tag in _SCALARS:
        raise fail(text.position, f"{text!r:.60} is not a valid {text.tag}")
    return str(text)


def _python_value(value: object) -> object:
    """Converts a scalar of YAML, an enum case or one of numpy's objects to plain Python."""
    if isinstance(value, Text):
        return _scalar(value)
    if isinstance(value, Enum):
        return value.value
    if hasattr(value, "tolist"):
        return value.tolist()
    return value


def _data(given: object, around: Position, depth: int) -> object:
    at, value = locate(given, around), _python_value(given)
    if depth > MAX_DEPTH:
        raise fail(at, f"annotations nest deeper than the limit of {MAX_DEPTH} levels")
    if isinstance(value, Mapping):
        return _mapping(value, at, depth)
    if isinstance(value, list | tuple):
        return [_data(item, at, depth + 1) for item in value]
    if isinstance(value, int) and value.bit_length() > _MOST_BITS:
        raise fail(at, _TOO_LARGE)
    if value is not None and type(value) not in (bool, int, float, str):
        kinds = "text, numbers, bools, None, lists and mappings"
        raise fail(at, f"annotations hold {kinds}, not {value!r:.60}")
    return value


def _inner_key(key: object, at: Position) -> object:
    """A whole number stays one, as in a table of costs by bit width."""
    value = _data(key, at, 0)
    if type(value) in (int, str):
        return value
    if isinstance(key, Text):
        return str(key)
    raise fail(at, f"a key in annotations is text or a whole number, not {key!r:.60}")


def _mapping(
    given: Mapping[object, object], at: Position, depth: int
) -> dict[object, object]:
    _check_no_bare_key(given)
    data = {}
    for spelling, item in given.items():
        key = _inner_key(spelling, at)
        if key in data:
            raise fail(locate(spelling, at), f"the key {key!r} is given twice")
        data[key] = _data(item, at, depth + 1)
    return data


def _check_no_bare_key(given: object) -> None:
    """Refuses `{cost: 1,5}` and `{cost:1}`, in which YAML sees a key with no value."""
    if not (isinstance(given, Entries) and given.is_in_braces):
        return
    for key, item in given.items():
        if isinstance(item, Text) and item.is_plain and not (item or key.was_split):
            hint = "inside { }, put a space after a colon, and quote text with a comma"
            raise fail(key.position, f"'{key}' has no value; {hint}")


def _own_entries(options: Options) -> dict[str, object]:
    """Returns the annotations of a definition and of its amendments."""
    report, data = options.report, {}
    places: dict[str, Position] = {}
    for given, around in options.each("annotations"):
        if not isinstance(given, Mapping):
            report.error(around, f"'annotations' must be a mapping, not {given!r:.60}")
            continue
        with report.collecting():
            _check_no_bare_key(given)
        for key, value in given.items():
            at = locate(key, around)
            if key in places:
                report.repeated(f"the annotation '{key}'", places[key], at)
            elif is_valid_name(key, at, report):
                places[key] = at
                with report.collecting():
                    data[str(key)] = _data(value, at, 1)
    return data


def check_annotations(
    options: Options, owner: str, inherited: Annotations = NO_ANNOTATIONS
) -> Annotations:
    """Returns the annotations sorted, so that the order of calls and files does not show."""
    data = inherited | _own_entries(options)
    return Annotations({key: data[key] for key in sorted(data)}, owner)
