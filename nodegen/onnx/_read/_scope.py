"""The values that a graph's nodes can read, by name."""

from __future__ import annotations

from ...graph import GraphError, NodeValue


class Scope(dict[str, NodeValue | None]):
    """Those of the enclosing graphs are behind its own. The empty name gives None."""

    def __init__(self, outer: Scope | None) -> None:
        super().__init__({"": None})
        self.outer = outer

    def __missing__(self, name: str) -> NodeValue | None:
        if self.outer is None:
            raise GraphError(f"nothing defines the value '{name}'")
        return self.outer[name]

    def value(self, name: str) -> NodeValue:
        """Raises GraphError if the name is empty or undefined."""
        value = self[name]
        if value is None:
            raise GraphError("a value has no name")
        return value

    def sees(self, name: str) -> bool:
        """Whether this graph or an enclosing one has defined the name so far."""
        return name in self or (self.outer is not None and self.outer.sees(name))

    def define(self, name: str, value: NodeValue) -> None:
        """Raises GraphError if the name is empty, or this graph has it already."""
        if not name:
            raise GraphError("a value has no name")
        if name in self:
            raise GraphError(f"the value '{name}' is defined twice")
        self[name] = value
