"""Decides whether a match can be replaced in a function that has in-place writes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

from ..graph import Node, NodeValue, Placeholder
from ..graph._bodies import operands
from ..graph._writes import Buffers, aliased, written_values
from ..graph.helpers import is_constant


def _views_of(value: NodeValue) -> Iterator[NodeValue]:
    for use in value.uses:
        owner = use.user._function._owner
        results = (*use.user._results, *(owner._results if owner else ()))
        yield from (result for result in results if result and value in aliased(result))


def _same_memory(values: Iterable[NodeValue]) -> list[NodeValue]:
    """`values`, and every view of the memory behind them."""
    found = list(dict.fromkeys(values))
    seen = set(found)
    for value in found:
        fresh = [v for v in (*aliased(value), *_views_of(value)) if v not in seen]
        seen.update(fresh)
        found += fresh
    return found


class WriteGuard:
    """Knows the nodes of a function, in execution order."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.position = {node: index for index, node in enumerate(nodes)}
        self._unwritten: set[NodeValue] = (
            set()
        )  # so that a shared weight is searched once

    def add(self, node: Node, replaced: Node) -> None:
        self.position[node] = self.position[replaced]
        if written_values(node):
            self._unwritten.clear()

    def _other_writers(
        self, values: Iterable[NodeValue], matched: Collection[Node]
    ) -> list[Node]:
        writers = []
        for value in values:
            if value not in self._unwritten:
                memory = _same_memory([value])
                uses = (use for view in memory for use in view.uses)
                found = [u.user for u in uses if u.value in u.user._written_inputs()]
                self._unwritten.update(() if found else memory)
                writers += [node for node in found if node not in matched]
        return writers

    def crossed_write(
        self, matched: Sequence[Node], replacement: Sequence[NodeValue | None]
    ) -> Node | None:
        """A write whose effect would change if `replacement` took the root's place."""
        exposed = (
            n for n in matched if n._written_inputs() and not _is_private(n, matched)
        )
        crossed = chain(
            exposed,
            self._before_the_root(matched),
            self._after_the_root(matched, replacement),
        )
        return next(crossed, None)

    def _before_the_root(self, matched: Sequence[Node]) -> Iterator[Node]:
        root, first = matched[0], min(self.position[node] for node in matched)
        read = [value for node in matched for value in operands(node)]
        # The rule may have taken a constant at its face value.
        yield from self._other_writers(filter(is_constant, read), matched)
        for writer in self._other_writers(read, matched):
            here = next(
                (n for n in writer._enclosing() if n._function is root._function), None
            )
            if here is not None and first <= self.position[here] <= self.position[root]:
                yield writer

    def _after_the_root(
        self, matched: Sequence[Node], replacement: Sequence[NodeValue | None]
    ) -> Iterator[Node]:
        """A later write must reach the same values as before, so views must stay views."""
        for old, new in zip(matched[0]._results, replacement, strict=False):
            if old is not None and new is not None:
                before, after = (
                    _shared_buffers(value, matched) for value in (old, new)
                )
                if before != after:
                    yield from self._other_writers([old, *after], matched)


def _is_private(write: Node, matched: Sequence[Node]) -> bool:
    """Whether no node outside the match can see what a matched node writes."""
    behind = [
        *write._written_inputs(),
        *(() if write is matched[0] else filter(None, write._results)),
    ]
    for value in behind:
        if isinstance(value.node, Placeholder) or any(
            use.user not in matched for use in value.uses
        ):
            return False
        behind += [source for source in aliased(value) if source not in behind]
    return True


def _shared_buffers(value: NodeValue, matched: Sequence[Node]) -> list[NodeValue]:
    """The memory behind `value` that exists apart from the match and its replacement."""
    private = {
        buffer for node in matched for buffer in Buffers().of(node._written_inputs())
    }
    return [
        buffer
        for buffer in Buffers().of([value])
        if buffer not in private
        and buffer.node is not matched[0]
        and (buffer.node._function is not None or buffer.node._is_storage)
    ]
