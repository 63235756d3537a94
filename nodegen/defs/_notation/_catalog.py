"""The nodes that the graph notation can name."""

from __future__ import annotations

import ast
from collections.abc import Collection

from .._model._dialect import Dialect
from .._model._expressions import Callee
from .._model._source import did_you_mean
from ._forms import FORM_HINT, FORMS
from ._snippet import Snippet


def _table(dialect: Dialect, qualifier: str | None) -> dict[str, Callee]:
    """Each node under its three spellings. The name as defined is the strongest."""
    callees = [Callee(node, qualifier) for node in dialect.nodes]
    table = {callee.node.python_name: callee for callee in callees}
    table |= {callee.node.stem: callee for callee in callees}
    table |= {callee.node.name: callee for callee in callees}
    return table


class Catalog:
    """The nodes of a dialect, and of those that it uses."""

    def __init__(self, dialect: Dialect) -> None:
        self.own = _table(dialect, None)
        self.qualified = {dialect.qualifier: self.own}
        for use in dialect.uses:
            qualifier = use.dialect.qualifier
            self.qualified[qualifier] = _table(use.dialect, qualifier)

    def find(
        self, call: ast.expr, snippet: Snippet, known: Collection[str]
    ) -> Callee | None:
        """The node that a call names; None if it calls something in `known`."""
        if not isinstance(call, ast.Call):
            return None
        function = call.func
        match function:
            case ast.Name(id=name):
                if name in known and name not in self.own:
                    return None
                table = self.own
            case ast.Attribute(value=ast.Name(id=owner), attr=name):
                if owner not in self.qualified:
                    if owner in known:
                        return None
                    raise snippet.error(function, self._unknown_owner(owner, known))
                table = self.qualified[owner]
            case _:
                return None
        if name not in table:
            hint = self._hint(name, table, known)
            message = f"unknown node '{ast.unparse(function)}'{hint}"
            raise snippet.error(function, message)
        return table[name]

    def _unknown_owner(self, owner: str, known: Collection[str]) -> str:
        hint = did_you_mean(owner, [*self.qualified, *known])
        hint = hint or "; a dialect must be listed under 'uses'"
        return f"unknown name '{owner}'{hint}"

    def _hint(self, name: str, table: dict[str, Callee], known: Collection[str]) -> str:
        for qualifier, nodes in self.qualified.items():
            if name in nodes:
                return f"; did you mean '{qualifier}.{name}'?"
        if table is self.own and name in FORMS:
            return FORM_HINT
        if table is self.own:
            return did_you_mean(name, [*table, *known])
        owner = next(q for q, nodes in self.qualified.items() if nodes is table)
        return did_you_mean(name, table, prefix=f"{owner}.")
