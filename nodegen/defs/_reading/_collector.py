"""Collects the definitions of one dialect."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Self

from .._model._drafts import Cursor, Draft
from .._model._source import Report
from ._node_builder import NodeBuilder


def _listed(items: Sequence[object]) -> Sequence[object]:
    """One string may stand for a list of one."""
    if isinstance(items, str):
        return [items]
    return items


class Collector:
    """The part of `Builder` that YAML files drive."""

    def __init__(self) -> None:
        self._cursor = Cursor()
        # The faults that were met while files were read.
        self._report = Report()
        self._dialect = self._cursor.draft("dialect")
        self._drafts: dict[str, list[Draft]] = defaultdict(list)
        self._folder_name: str | None = None
        # Whether a file could not be read, so that names may be missing.
        self._is_incomplete = False

    def _configure(
        self,
        imports: Sequence[str] = (),
        uses: Sequence[str | Mapping[str, str]] = (),
        **settings: object,
    ) -> None:
        self._dialect.settings += self._cursor.draft("dialect", **settings).settings
        for key, items in (("imports", imports), ("uses", uses)):
            self._dialect.lists[key] += map(self._cursor.given, _listed(items))

    def _add(self, group: str, name: str, /, **settings: object) -> Self:
        self._drafts[group].append(self._cursor.draft(name, **settings))
        return self

    def _node(self, group: str, name: str) -> NodeBuilder:
        node = NodeBuilder(name, self._cursor)
        self._drafts[group].append(node._draft)
        return node

    def new_node(self, name: str) -> NodeBuilder:
        """Starts a node's definition, and returns the builder that completes it."""
        return self._node("nodes", name)

    def new_backend_specific_node(self, name: str) -> NodeBuilder:
        """Starts the definition of a node that only one backend supports.

        Its `is_canonical` is false.
        """
        return self.new_node(name).backend_specific()

    def amend_node(self, name: str) -> NodeBuilder:
        """Returns a builder that adds to a node which is defined elsewhere."""
        return self._node("amend", name)

    def declare_node(self, name: str, path: str) -> Self:
        """Lists the hand-written node class at a dotted path among the dialect's nodes."""
        return self._add("declare", name, path=path)

    def new_enum(self, name: str, cases: Sequence[str]) -> Self:
        """Adds an enum, which members name as their type."""
        return self._add("enums", name, cases=cases)

    def new_type(
        self,
        name: str,
        python: str,
        *,
        equal: str | None = None,
        hash: str | None = None,
        encode: str | None = None,
        decode: str | None = None,
    ) -> Self:
        """Adds a member type. Every argument but the name is a dotted path."""
        paths = {"equal": equal, "hash": hash, "encode": encode, "decode": decode}
        return self._add("types", name, python=python, **paths)

    def new_rule(
        self,
        name: str,
        *,
        match: str | Sequence[str],
        replace: str,
        where: Sequence[str] = (),
        priority: int | None = None,
        group: str | None = None,
        verify: bool | None = None,
        doc: str | None = None,
        examples: Sequence[Mapping[str, object]] | None = None,
        tolerance: float | Mapping[str, float] | None = None,
    ) -> Self:
        """Adds a rewrite rule. `match` is a pattern, or a list of alternatives."""
        return self._add(
            "rules",
            name,
            match=_listed(match),
            replace=replace,
            where=_listed(where),
            priority=priority,
            group=group,
            verify=verify,
            doc=doc,
            examples=examples,
            tolerance=tolerance,
        )

    def include_module(self, module: str) -> Self:
        """Lets expressions and methods use a module."""
        self._configure(imports=[module])
        return self

    def include_backend_specific_verification(self, module: str) -> Self:
        """Names the module whose `verify(node)` checks backend-specific nodes."""
        self._configure(verification=module)
        return self
