"""Pictures of functions, through Graphviz."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Collection, Container, Iterable, Iterator

from .._wording import printable
from ._ir._bodies import nested_functions
from ._ir._function import Function
from ._ir._node import Node
from ._ir._storage import Constant, Placeholder, SaveNode, Storage
from ._ir._value import PREDICATE, NodeValue
from ._listing import (
    MOST_CLIPPED,
    Excerpt,
    ambiguous_kinds,
    contents,
    detail_texts,
    kind_text,
    kinds_text,
    with_bodies,
)
from ._typesystem._errors import GraphError
from ._typesystem._types import UnknownType

# In nodes. Graphviz takes minutes on a few thousand.
_LARGEST_IN_A_NOTEBOOK = 500
_LONGEST_LINE = 120
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
_STYLE = (
    'graph [fontname="Helvetica", fontsize=11, labeljust=l];',
    'node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=11];',
    'edge [fontname="Helvetica", fontsize=9, color="#555555"];',
)
_CENTRE_STYLE = 'fillcolor="#ffd9a8", color="#c2570c", penwidth=3'
_CLIPPED_STYLE = 'style=dashed, color="#999999", fontcolor="#666666", arrowhead=empty'
_NOTE_STYLE = 'shape=plaintext, style="", fontcolor="#666666", fontsize=10, height=0'
_INPUT_COLOR = "#fff2cc"
_CONSTANT_COLOR = "#eeeeee"
_OPERATION_COLOR = "#dbe9f6"
_OUTPUT_COLOR = "#d9f0d3"


def _escaped(line: str) -> str:
    if len(line) > _LONGEST_LINE:
        line = line[:_LONGEST_LINE] + "..."
    return printable(line).translate(_ESCAPES)


def _quoted(*lines: str) -> str:
    """A DOT string in which each line shows as the text that it is."""
    return '"' + "\\n".join(map(_escaped, lines)) + '"'


def _color(node: Node) -> str:
    if isinstance(node, SaveNode):
        return _OUTPUT_COLOR
    if isinstance(node, Constant):
        return _CONSTANT_COLOR
    if isinstance(node, Placeholder):
        return _INPUT_COLOR
    return _OPERATION_COLOR


def _value_lines(value: NodeValue) -> list[str]:
    """Returns an edge's label: the result's name if there are several, and its type."""
    lines = []
    if len(value.node.results) > 1:
        lines.append(f"{value.index}: {value.node.result_name(value.index)}")
    if not isinstance(value.type, UnknownType):
        lines.append(str(value.type))
    return lines


def _edge_label(lines: Iterable[str]) -> str:
    # The space keeps the text off the arrow.
    return "label=" + _quoted(*(f" {line}" for line in lines))


def _edge_attributes(user: Node, index: int, value: NodeValue) -> str:
    lines = _value_lines(value)
    style = ""
    if index == PREDICATE:
        lines.append("predicate")
        style = ", style=dashed"
    elif len(user.inputs) > 1 and not isinstance(user, SaveNode):
        lines.append(f"to {user.input_name(index)}")
    return _edge_label(lines) + style


def _note(id: str, *lines: str) -> str:
    return f"{id} [label={_quoted(*lines)}, {_NOTE_STYLE}];"


def _name(node: Node) -> str:
    if isinstance(node, SaveNode):
        return node.placeholder.name
    return node.name


def _reads(user: Node) -> Iterator[tuple[int, NodeValue]]:
    """Returns each operand with its slot. A save's box stands for its output."""
    for index, value in user._slots():
        if not user._is_output_slot(index):
            yield index, value


class _Drawing:
    """The lines of DOT for some nodes, and for what their bodies hold."""

    def __init__(self, nodes: Collection[Node], ambiguous: Container[str]) -> None:
        self._nodes = nodes
        self._ambiguous = ambiguous
        self._users = list(with_bodies(nodes))
        self._on_edges = {value for user in self._users for _, value in _reads(user)}
        self._ids: dict[Node, str] = {}

    def lines(self) -> Iterator[str]:
        """Yields the DOT lines for the nodes and for what they read."""
        yield from self._boxes(self._nodes)
        for user in self._users:
            yield from self._edges_to(user)
        for owner in self._users:
            for body in owner.bodies:
                for save in body.saves:
                    yield f"{self._ids[save]} -> {self._ids[owner]} [style=dotted];"

    def _boxes(self, nodes: Iterable[Node]) -> Iterator[str]:
        for node in nodes:
            yield self._box(node)
            for index, body in enumerate(node.bodies):
                yield f"subgraph cluster_{self._ids[node]}_{index} {{"
                yield f"  label={_quoted(body.name)}; style=dashed;"
                yield from (f"  {line}" for line in self._boxes(contents(body)))
                yield "}"

    def _box(self, node: Node) -> str:
        self._ids[node] = f"n{len(self._ids)}"
        label = _quoted(*self._heading(node), *self._loose_results(node))
        return f'{self._ids[node]} [label={label}, fillcolor="{_color(node)}"];'

    def _heading(self, node: Node) -> list[str]:
        if isinstance(node, SaveNode):
            return [node.placeholder.name]
        if isinstance(node, Storage):
            return [node.name, *detail_texts(node)]
        return [kind_text(node, self._ambiguous), node.name, *detail_texts(node)]

    def _loose_results(self, node: Node) -> Iterator[str]:
        """The types that no edge shows."""
        for value in filter(None, node.results):
            if value not in self._on_edges and not isinstance(value.type, UnknownType):
                yield f"-> {', '.join(_value_lines(value))}"

    def _edges_to(self, user: Node) -> Iterator[str]:
        for index, value in _reads(user):
            yield from self._edge_to(user, index, value)

    def _edge_to(self, user: Node, index: int, value: NodeValue) -> Iterator[str]:
        if value.node not in self._ids:
            yield self._box(value.node)
        attributes = _edge_attributes(user, index, value)
        yield f"{self._ids[value.node]} -> {self._ids[user]} [{attributes}];"


class _ExcerptDrawing(_Drawing):
    """A picture that marks the centre, and ends each clipped edge in a note."""

    def __init__(self, excerpt: Excerpt) -> None:
        super().__init__(excerpt.nodes, ambiguous_kinds(excerpt.function))
        self._excerpt = excerpt
        self._notes: dict[Node, str] = {}
        results = (value for node in self._users for value in node.results if value)
        self._on_edges.update(filter(excerpt.clipped_users, results))

    def lines(self) -> Iterator[str]:
        yield from super().lines()
        yield f"{self._ids[self._excerpt.centre]} [{_CENTRE_STYLE}];"
        for node in self._ids:
            for value in filter(None, node.results):
                yield from self._clipped_users(value)
        if self._excerpt.place is not None:
            yield f"label={_quoted(self._excerpt.place)}; labelloc=t;"

    def _edges_to(self, user: Node) -> Iterator[str]:
        clipped = set(self._excerpt.clipped_operands(user))
        for index, value in _reads(user):
            if value not in clipped:
                yield from self._edge_to(user, index, value)
            elif len(clipped) <= MOST_CLIPPED:
                yield from self._clipped_operand(user, index, value)
        if len(clipped) > MOST_CLIPPED:
            note = f"{self._ids[user]}_operands"
            sources = [value.node for value in self._excerpt.clipped_operands(user)]
            yield _note(note, f"from {kinds_text(sources)}")
            yield f"{note} -> {self._ids[user]} [{_CLIPPED_STYLE}];"

    def _clipped_operand(
        self, user: Node, index: int, value: NodeValue
    ) -> Iterator[str]:
        source = value.node
        if source not in self._notes:
            self._notes[source] = f"from{len(self._notes)}"
            kind = kind_text(source, self._ambiguous)
            yield _note(self._notes[source], f"from {kind}", source.name)
        attributes = f"{_edge_attributes(user, index, value)}, {_CLIPPED_STYLE}"
        yield f"{self._notes[source]} -> {self._ids[user]} [{attributes}];"

    def _clipped_users(self, value: NodeValue) -> Iterator[str]:
        users = self._excerpt.clipped_users(value)
        if not users:
            return
        source = self._ids[value.node]
        note = f"{source}_users{value.index}"
        names = [_name(users[0])] if len(users) == 1 else []
        yield _note(note, f"to {kinds_text(users)}", *names)
        label = _edge_label(_value_lines(value))
        yield f"{source} -> {note} [{label}, {_CLIPPED_STYLE}];"


def _graph(function: Function, drawing: _Drawing) -> str:
    body = "".join(f"  {line}\n" for line in (*_STYLE, *drawing.lines()))
    return f"digraph {_quoted(function.name)} {{\n{body}}}\n"


def to_dot(function: Function) -> str:
    """The function in Graphviz's language."""
    nodes = [*function.inputs, *function]
    return _graph(function, _Drawing(nodes, ambiguous_kinds(function)))


def excerpt_dot(excerpt: Excerpt) -> str:
    """A part of a function in Graphviz's language."""
    return _graph(excerpt.function, _ExcerptDrawing(excerpt))


def to_svg(dot: str) -> str:
    """Lays a picture out. Raises GraphError if Graphviz is missing, or fails."""
    program = shutil.which("dot")
    if program is None:
        raise GraphError("an SVG needs Graphviz: its `dot` program is not on the PATH")
    done = subprocess.run(
        [program, "-Tsvg"], input=dot, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        raise GraphError(f"Graphviz failed: {done.stderr.strip()}")
    return done.stdout


def notebook_svg(function: Function) -> str | None:
    """Returns the picture for a notebook, or None to make it fall back to text."""
    size = sum(map(len, nested_functions(function)))
    if size > _LARGEST_IN_A_NOTEBOOK or shutil.which("dot") is None:
        return None
    return to_svg(to_dot(function))
