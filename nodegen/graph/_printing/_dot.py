"""Pictures of functions, through Graphviz."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Collection, Iterable, Iterator

from .._ir._bodies import nested_functions
from .._ir._function import Function
from .._ir._node import Node
from .._ir._storage import Constant, Placeholder, SaveNode
from .._ir._value import PREDICATE, NodeValue
from .._typesystem._errors import GraphError
from .._typesystem._types import UnknownType
from ._listing import kind_text, member_texts
from ._text import printable

_LARGEST_IN_A_NOTEBOOK = 500  # nodes; Graphviz takes minutes on a few thousand
_LONGEST_LINE = 120
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
_STYLE = (
    'graph [fontname="Helvetica", fontsize=11, labeljust=l];',
    'node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=11];',
    'edge [fontname="Helvetica", fontsize=9, color="#555555"];',
)


def _quoted(*lines: str) -> str:
    """A DOT string in which each line shows as the text that it is."""

    def escape(line: str) -> str:
        if len(line) > _LONGEST_LINE:
            line = line[:_LONGEST_LINE] + "..."
        return printable(line).translate(_ESCAPES)

    return '"' + "\\n".join(map(escape, lines)) + '"'


def _box(node: Node) -> str:
    if isinstance(node, SaveNode):
        lines, color = [node.placeholder.name], "#d9f0d3"
    elif isinstance(node, Placeholder | Constant):
        lines, color = [node.name], (
            "#eeeeee" if isinstance(node, Constant) else "#fff2cc"
        )
    else:
        lines, color = [kind_text(node), node.name, *member_texts(node)], "#dbe9f6"
    return f'[label={_quoted(*lines)}, fillcolor="{color}"]'


def _edge(user: Node, index: int, value: NodeValue) -> str:
    lines = [] if isinstance(value.type, UnknownType) else [f" {value.type}"]
    if len(value.node._results) > 1:
        lines.insert(0, f" {value.index}: {value.node.result_name(value.index)}")
    if index == PREDICATE:
        return f"[label={_quoted(*lines, ' predicate')}, style=dashed]"
    if len(user._inputs) > 1 and not isinstance(user, SaveNode):
        lines.append(f" to {user.input_name(index)}")
    return f"[label={_quoted(*lines)}]"


class _Drawing:
    def __init__(self) -> None:
        self.ids: dict[Node, str] = {}
        self.edges: list[str] = []
        self.operations: list[Node] = []

    def declare(self, node: Node) -> str:
        self.ids[node] = f"n{len(self.ids)}"
        return f"{self.ids[node]} {_box(node)};"

    def nodes(self, nodes: Iterable[Node]) -> Iterator[str]:
        for node in nodes:
            yield self.declare(node)
            self.operations.append(node)
            for index, body in enumerate(node.bodies):
                yield f"subgraph cluster_{self.ids[node]}_{index} {{"
                yield f"  label={_quoted(body.name)}; style=dashed;"
                contents = [*body._locals.in_order(), *body]
                yield from (f"  {line}" for line in self.nodes(contents))
                yield "}"
                for save in body.saves:
                    self.edges.append(
                        f"{self.ids[save]} -> {self.ids[node]} [style=dotted];"
                    )

    def connections(self, with_outsiders: bool) -> Iterator[str]:
        for user in self.operations:
            for index, value in user._slots():
                if isinstance(user, SaveNode) and index == 1:
                    continue
                if value.node not in self.ids:
                    if not (with_outsiders or value.node._is_storage):
                        continue
                    yield self.declare(value.node)
                yield f"{self.ids[value.node]} -> {self.ids[user]} {_edge(user, index, value)};"
        yield from self.edges


def to_dot(function: Function, only: Collection[Node] | None = None) -> str:
    drawing = _Drawing()
    nodes = [*function.inputs, *function] if only is None else only
    lines = [*_STYLE, *drawing.nodes(nodes), *drawing.connections(only is None)]
    body = "".join(f"  {line}\n" for line in lines)
    return f"digraph {_quoted(function.name)} {{\n{body}}}\n"


def to_svg(dot: str) -> str:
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
    """None makes a notebook fall back to text."""
    size = sum(map(len, nested_functions(function)))
    if size > _LARGEST_IN_A_NOTEBOOK or shutil.which("dot") is None:
        return None
    return to_svg(to_dot(function))
