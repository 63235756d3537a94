"""The free data that a dialect, a node or a field carries."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NoReturn


def _frozen(value: object, owner: str) -> object:
    if isinstance(value, Mapping):
        return Annotations(value, owner)
    if isinstance(value, list | tuple):
        return tuple(_frozen(item, owner) for item in value)
    return value


class Annotations(dict[Any, Any]):
    """A copy of `data` that is read-only at every depth. `owner` names it in errors.

    It is a dict so that `json` and Jinja's filters take it.
    """

    def __init__(self, data: Mapping[Any, Any], owner: str = "") -> None:
        super().__init__({key: _frozen(item, owner) for key, item in data.items()})
        self.owner = owner

    def _refuse(self, *arguments: object, **keywords: object) -> NoReturn:
        raise TypeError("annotations are read-only")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[object, ...]:
        return Annotations, (dict(self), self.owner)


NO_ANNOTATIONS = Annotations({})
