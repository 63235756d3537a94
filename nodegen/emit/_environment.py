"""Jinja's settings: how templates look up a name, and what a missing one says."""

from __future__ import annotations

from typing import Any, NoReturn

import jinja2

from .._spec import Annotations
from ..defs._internal import did_you_mean


class Undefined(jinja2.StrictUndefined):
    """Also says what is missing when it is formatted as a number or as a literal."""

    __index__ = __format__ = __repr__ = jinja2.Undefined._fail_with_undefined_error


def _not_json(value: object) -> NoReturn:
    raise TypeError(f"JSON cannot hold {value!r:.60}")


class Environment(jinja2.Environment):
    """An annotation goes before a dict's method, and a missing one names its owner."""

    def __init__(self, loader: jinja2.BaseLoader) -> None:
        super().__init__(
            loader=loader,
            undefined=Undefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        self.policies["json.dumps_kwargs"] = {"sort_keys": True, "default": _not_json}

    def getattr(self, obj: Any, attribute: str) -> Any:
        if not isinstance(obj, Annotations):
            return super().getattr(obj, attribute)
        if attribute not in obj and attribute in ("get", "items", "keys", "values"):
            return getattr(obj, attribute)
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if not isinstance(obj, Annotations):
            return super().getitem(obj, argument)
        if argument in obj:
            return obj[argument]
        hint = did_you_mean(argument, map(str, obj))
        return self.undefined(f"{obj.owner} has no annotation {argument!r}{hint}")
