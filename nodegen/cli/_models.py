"""`nodegen show`, `hook` and `compare`."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from .._files import replace_file
from . import _model_options as options
from ._errors import DIFFERENT, DONE
from ._parsing import Commands

if TYPE_CHECKING:
    from ..execute._internal import Comparison
    from ..graph import Function, Node


def register(commands: Commands) -> None:
    """Adds the commands of this module."""
    _add_show(commands)
    _add_hook(commands)
    _add_compare(commands)


def _add_show(commands: Commands) -> None:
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


def _add_hook(commands: Commands) -> None:
    parser = commands.add_parser(
        "hook", help="cut a model at a node, or see the node's values"
    )
    parser.add_argument("model", metavar="MODEL", type=Path)
    parser.add_argument("node", metavar="NODE", help="the name of a node or of a value")
    parser.add_argument(
        "-o",
        "--out",
        type=Path,
        help="a .npz file gets the values; any other, the cut model",
    )
    parser.add_argument(
        "--hook-inputs", action="store_true", help="the node's inputs as well"
    )
    options.add_feed_options(parser)
    options.add_load_options(parser)
    parser.set_defaults(run=_hook)


def _add_compare(commands: Commands) -> None:
    parser = commands.add_parser(
        "compare", help="find the first node at which two models differ"
    )
    parser.add_argument("a", metavar="A", type=Path)
    parser.add_argument("b", metavar="B", type=Path)
    options.add_tolerance_options(parser)
    options.add_feed_options(parser)
    options.add_load_options(parser)
    parser.set_defaults(run=_compare)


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
    counts = f"{len(nodes)} nodes, {len(module.constants)} constants"
    opsets = [f"{domain or 'ai.onnx'} {v}" for domain, v in module.opsets.items()]
    yield f"{function.name}: {counts}; opsets: {', '.join(opsets)}"
    for input in function.inputs:
        yield f"input  {input.name}: {input.type}"
    for output in function.outputs:
        yield f"output {output.name}: {output.type}"
    for kind, count in Counter(map(_kind, nodes)).most_common():
        yield f"{count:6} {kind}"


def _neighbourhood(function: Function, centre: Node, depth: int) -> list[Node]:
    """The nodes within `depth` edges upstream or downstream of `centre`."""
    from ..graph._internal import local_producers

    near = {centre}
    for step in (local_producers, lambda node: node.users):
        front = {centre}
        for _ in range(min(depth, len(function))):
            front = {other for node in front for other in step(node)} - near
            near |= front
    return [node for node in function if node in near]


def _show(arguments: argparse.Namespace) -> int:
    from ..graph._internal import to_dot, to_svg

    out = arguments.out
    if out and out.suffix not in (".svg", ".dot"):
        raise ValueError(f"{out}: a picture is a .svg or a .dot file")
    function = options.load_model(arguments.model, arguments)
    nodes = None
    if arguments.around:
        centre = options.find_node(function, arguments.around)
        nodes = _neighbourhood(function, centre, arguments.depth)
    if out:
        options.refuse_to_overwrite(out, function, [arguments.model])
        picture = to_dot(function, nodes)
        if out.suffix == ".svg":
            picture = to_svg(picture)
        replace_file(out, picture.encode())
    elif nodes:
        options.say(*nodes)
    elif arguments.list:
        print(function)
    else:
        options.say(*_summary(function))
    return DONE


def _value_text(value: object) -> str:
    import numpy

    if isinstance(value, list | dict):
        return f"{len(value)} items"
    if not isinstance(value, numpy.ndarray):
        return repr(value)
    text = f"{value.dtype}{list(value.shape)}"
    if not value.size or value.dtype.kind in "OSUc":
        return text
    with numpy.errstate(all="ignore"):
        real = value.astype("float64")
        return f"{text}, min {real.min():.6g}, mean {real.mean():.6g}, max {real.max():.6g}"


def _hook(arguments: argparse.Namespace) -> int:
    from ..execute import run
    from ..graph import hook_node
    from ._npz import save_values

    out = arguments.out
    function = options.load_model(arguments.model, arguments)
    node = options.find_node(function, arguments.node)
    hooked = hook_node(function, node, arguments.hook_inputs).function

    def feeds() -> dict[str, object]:
        return options.feeds_for([function], arguments, trial=hooked)

    if out and out.suffix != ".npz":
        backend = options.backend_for_output(arguments.model, out)
        options.refuse_to_overwrite(out, function, [arguments.inputs])
        backend.save(hooked, out, feeds)
        options.say(f"{out}: {len(hooked) - len(hooked.saves)} nodes")
        return DONE
    if out:
        options.refuse_to_overwrite(out, function, [arguments.model, arguments.inputs])
    values = run(hooked, feeds())
    for name, value in values.items():
        options.say(f"{name}: {_value_text(value)}")
    if out:
        save_values(out, values)
    return DONE


def _say_what_was_left_out(result: Comparison, path: Path, function: Function) -> None:
    sides = {side for pair in result.compared() for side in (pair.ours, pair.theirs)}
    names = [
        save.placeholder.name
        for save in function.saves
        if sides.isdisjoint([save, save.input])
    ]
    if names:
        options.say(
            f"Not compared as outputs, since only {path} has them: {', '.join(names)}"
        )


def _compare(arguments: argparse.Namespace) -> int:
    from ..execute._internal import Tolerance, compare_pairs, pairs_for

    a = options.load_model(arguments.a, arguments)
    b = options.load_model(arguments.b, arguments)
    feeds = options.feeds_for([a, b], arguments)
    tolerance = Tolerance(arguments.rtol, arguments.atol)
    result = compare_pairs(a, b, pairs_for(a, b), feeds, tolerance)
    if result.difference:
        options.say(result.difference)
    options.say(result)
    _say_what_was_left_out(result, arguments.a, a)
    _say_what_was_left_out(result, arguments.b, b)
    if result.difference:
        return DIFFERENT
    return DONE
