"""The links that keep a function's nodes in order."""

from __future__ import annotations


class Link:
    """A place in a ring. A node outside any has a marker for its `_next`."""

    __slots__ = ("_next", "_prev")

    _next: Link
    _prev: Link


class End(Link):
    """Closes the ring of a function's nodes."""

    __slots__ = ()

    def __init__(self) -> None:
        self._next = self._prev = self


class _Marker(Link):
    """False, so that a walk can skip erased nodes without a call in Python."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = name

    def __bool__(self) -> bool:
        return False

    def __reduce__(self) -> str:
        return self._name


DETACHED = _Marker("DETACHED")  # not added to a function yet
ERASED = _Marker("ERASED")  # cannot be used again
