"""`nodegen show`."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from .._files import replace_file
from .._wording import counted
from . import _model_options as options
from ._errors import DONE
from ._parsing import Commands

if TYPE_CHECKING:
    from ..graph import Function, Node


def register(commands: Commands) -> None:
    """Adds the command."""
    parser = commands.add_parser("show", help="summarise, list or draw a model")
    parser.add_argument("model", metavar="MODEL", type=Path)
    parser.add_argument("--list", action="store_true", help="print every node")
    parser.add_argument("--around", metavar="NODE", help="only the nodes near this one")
    parser.add_argument(
        "--depth",
        type=options.whole_number,
        default=3,
        help="how near; default: 3 edges",
    )
    parser.add_argument("-o", "--out", type=Path, help="draw to this .svg or .dot file")
    options.add_load_options(parser)
    parser.set_defaults(run=_show)


def _kind(node: Node) -> str:
    from ..graph import OpaqueNode
    from ..graph._internal import kind_text

    if isinstance(node, OpaqueNode):
        return f"{kind_text(node)} (opaque)"
    return kind_text(node)


def _summary(function: Function) -> Iterator[str]:
    from ..graph import nested_functions
    from ..graph._internal import operations

    module = function.module
    nodes = [node for f in nested_functions(function) for node in operations(f)]
    counts = counted(len(nodes), "node"), counted(len(module.constants), "constant")
    opsets = [f"{domain or 'ai.onnx'} {v}" for domain, v in module.opsets.items()]
    yield f"{function.name}: {', '.join(counts)}; opsets: {', '.join(opsets)}"
    for input in function.inputs:
        yield f"input  {input.name}: {input.type}"
    for output in function.outputs:
        yield f"output {output.name}: {output.type}"
    for kind, count in Counter(map(_kind, nodes)).most_common():
        yield f"{count:6} {kind}"


def _centre(function: Function, name: str) -> Node:
    from ..execute._internal import Places
    from ..graph import Storage

    node = Places(function).find(name).node
    if isinstance(node, Storage):
        raise ValueError(
            f"'{name}' is an input or a constant; name a node that reads it"
        )
    return node


def _show(arguments: argparse.Namespace) -> int:
    from ..graph._internal import Excerpt, excerpt_dot, excerpt_text, to_dot, to_svg

    out = arguments.out
    if out and out.suffix not in (".svg", ".dot"):
        raise ValueError(f"{out}: a picture is a .svg or a .dot file")
    function = options.load_model(arguments.model, arguments)
    excerpt = None
    if arguments.around:
        excerpt = Excerpt(_centre(function, arguments.around), arguments.depth)
    if out:
        options.refuse_to_overwrite(out, function, [arguments.model])
        picture = excerpt_dot(excerpt) if excerpt else to_dot(function)
        if out.suffix == ".svg":
            picture = to_svg(picture)
        replace_file(out, picture.encode())
    elif excerpt:
        print(excerpt_text(excerpt))
    elif arguments.list:
        print(function)
    else:
        options.say(*_summary(function))
    return DONE
