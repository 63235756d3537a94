"""The commands that look into a model: `show`, `verify`, `diff`, `hook` and `cut`."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from .._files import replace_file
from .._wording import counted
from . import _model_options as options
from ._common import DIFFERENT, DONE, Commands, users_code

if TYPE_CHECKING:
    from ..execute._internal import Place
    from ..graph import Function, Node


_ITEMS_AT_EACH_END = 4


def register(commands: Commands) -> None:
    """Adds the commands of this module."""
    _add_show(commands)
    _add_verify(commands)
    _add_diff(commands)
    _add_hook(commands)
    _add_cut(commands)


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


def _kind(node: Node) -> str:
    from ..graph import OpaqueNode
    from ..graph._internal import kind_text

    if isinstance(node, OpaqueNode):
        return f"{kind_text(node)} (opaque)"
    return kind_text(node)


def _summary(function: Function) -> Iterator[str]:

    module = function.module
    nodes = options.all_operations(function)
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
    from ..graph._internal import Excerpt, excerpt_dot, to_svg

    out = arguments.out
    if out and out.suffix not in (".svg", ".dot"):
        raise ValueError(f"{out}: a picture is a .svg or a .dot file")
    function = options.load_model(arguments.model, arguments)
    excerpt = None
    if arguments.around:
        excerpt = Excerpt(_centre(function, arguments.around), arguments.depth)
    if out:
        options.refuse_to_overwrite(out, function, [arguments.model])
        picture = excerpt_dot(excerpt) if excerpt else function.to_dot()
        if out.suffix == ".svg":
            picture = to_svg(picture)
        replace_file(out, picture.encode())
    elif excerpt:
        print(excerpt)
    elif arguments.list:
        print(function)
    else:
        options.say(*_summary(function))
    return DONE


def _add_verify(commands: Commands) -> None:
    parser = commands.add_parser(
        "verify", help="check a model's nodes against their definitions"
    )
    parser.add_argument("model", metavar="MODEL", type=Path)
    options.add_load_options(parser)
    parser.set_defaults(run=_verify)


def _verify(arguments: argparse.Namespace) -> int:
    from ..graph import OpaqueNode, VerificationError

    function = options.load_model(arguments.model, arguments)
    problems = []
    try:
        with users_code("a verifier"):
            function.verify()
    except VerificationError as error:
        problems = list(error.problems)
    options.say(*problems, f"{arguments.model}: {counted(len(problems), 'problem')}")
    nodes = options.all_operations(function)
    if opaque := {_kind(node) for node in nodes if isinstance(node, OpaqueNode)}:
        options.say(f"Not checked: {', '.join(sorted(opaque))}")
    return DIFFERENT if problems else DONE


def _add_diff(commands: Commands) -> None:
    parser = commands.add_parser(
        "diff", help="list what changed in a model's structure, members and weights"
    )
    parser.add_argument("a", metavar="A", type=Path)
    parser.add_argument("b", metavar="B", type=Path)
    parser.add_argument(
        "--list", action="store_true", help="print every change, however many"
    )
    options.add_load_options(parser)
    parser.set_defaults(run=_diff)


def _diff(arguments: argparse.Namespace) -> int:
    from .._diff import changes, report_lines

    a = options.load_model(arguments.a, arguments, trusts_functions=True)
    b = options.load_model(arguments.b, arguments, trusts_functions=True)
    found = changes(a, b)
    options.say(*report_lines(found, arguments.list))
    if found:
        return DIFFERENT
    return DONE


def _add_hook(commands: Commands) -> None:
    parser = commands.add_parser(
        "hook", help="cut a model at a node, or see the node's values"
    )
    parser.add_argument("model", metavar="MODEL", type=Path)
    parser.add_argument(
        "node", metavar="NODE", help="the name of a node or of a value, in a body too"
    )
    parser.add_argument(
        "-o",
        "--out",
        type=Path,
        help="a .npz file gets the values; any other, the cut model",
    )
    parser.add_argument(
        "--hook-inputs", action="store_true", help="the node's inputs as well"
    )
    options.add_types_option(parser)
    options.add_feed_options(parser)
    options.add_load_options(parser)
    parser.set_defaults(run=_hook)


def _value_text(value: object) -> str:
    import numpy

    if value is None:
        return "no value"
    if isinstance(value, list | dict):
        return counted(len(value), "item")
    if not isinstance(value, numpy.ndarray):
        return repr(value)
    text = f"{value.dtype}{list(value.shape)}"
    if not value.size or value.dtype.kind in "OSUc":
        return text
    with numpy.errstate(all="ignore"):
        real = value.astype("float64")
        return f"{text}, min {real.min():.6g}, mean {real.mean():.6g}, max {real.max():.6g}"


def _value_lines(label: str | int, value: object, indent: str = "") -> Iterator[str]:
    """Describes a value, and for a list its first and last items."""
    yield f"{indent}{label}: {_value_text(value)}"
    if not isinstance(value, list):
        return
    skipped = range(_ITEMS_AT_EACH_END, len(value) - _ITEMS_AT_EACH_END)
    for index, item in enumerate(value):
        if index not in skipped or len(skipped) == 1:
            yield from _value_lines(index, item, indent + "  ")
        elif index == skipped.start:
            yield f"{indent}  ... {len(skipped)} more"


def _values_in_a_body(
    function: Function, place: Place, with_inputs: bool, feeds: dict[str, object]
) -> dict[str, object]:
    """Captures all the results of a node in a body, and then its inputs."""
    from .._collections import unique_name
    from ..execute._internal import Spot, Watcher

    node = place.node
    spots = [Spot(v) for v in node.results if v] or list(filter(None, place.spots))
    if with_inputs and node.results:
        spots += [Spot(value, node) for value in node.inputs if value]
    found = Watcher(function, spots).run(feeds)
    values: dict[str, object] = {}
    for spot, data in found.items():
        values[unique_name(spot.value.name, values, {})] = data
    return values


def _hook(arguments: argparse.Namespace) -> int:
    from ..execute import run
    from ..execute._internal import Places, outermost
    from ..graph import hook_node
    from ._npz import save_values

    out = arguments.out
    function = options.load_model(arguments.model, arguments)
    place = Places(function).find(arguments.node)
    outer = outermost(place.node)
    hooked = hook_node(function, outer, arguments.hook_inputs).function

    def feeds() -> dict[str, object]:
        return options.feeds_for([function], arguments, trial=hooked)

    if out and out.suffix != ".npz":
        if outer is not place.node:
            raise ValueError(
                f"'{arguments.node}' is in a body of {outer._label}, where no model can "
                f"end; hook '{outer.name}', or write the values to a .npz file"
            )
        backend = options.backend_for_output(arguments.model, out)
        options.refuse_to_overwrite(out, function, [arguments.inputs])
        options.save_model(backend, hooked, arguments, feeds)
        options.say(f"{out}: {counted(len(hooked) - len(hooked.saves), 'node')}")
        return DONE
    if out:
        options.refuse_to_overwrite(out, function, [arguments.model, arguments.inputs])
    if outer is place.node:
        values = run(hooked, feeds())
    else:
        values = _values_in_a_body(function, place, arguments.hook_inputs, feeds())
    for name, value in values.items():
        options.say(*_value_lines(name, value))
    if out:
        save_values(out, values)
    return DONE


def _add_cut(commands: Commands) -> None:
    parser = commands.add_parser("cut", help="write the part of a model between values")
    parser.add_argument("model", metavar="MODEL", type=Path)
    for flag, dest, help in (
        ("--from", "starts", "the values that become inputs; default: the model's own"),
        ("--to", "ends", "the values that become outputs; default: the model's own"),
    ):
        parser.add_argument(
            flag, dest=dest, nargs="+", action="extend", metavar="NAME", help=help
        )
    parser.add_argument(
        "-o", "--out", type=Path, required=True, help="the model to write"
    )
    options.add_types_option(parser)
    options.add_feed_options(parser)
    options.add_load_options(parser)
    parser.set_defaults(run=_cut)


def _cut(arguments: argparse.Namespace) -> int:
    from ..graph import extract

    backend = options.backend_for_output(arguments.model, arguments.out)
    whole = options.load_model(arguments.model, arguments)
    options.refuse_to_overwrite(
        arguments.out, whole, [arguments.model, arguments.inputs]
    )
    part = extract(whole, arguments.starts or (), arguments.ends).main
    options.save_model(
        backend, part, arguments, lambda: options.feeds_for([part], arguments)
    )
    options.say(f"{arguments.out}: {counted(len(part) - len(part.saves), 'node')}")
    for input in part.inputs:
        note = "" if input.result.num_uses else " (nothing reads it)"
        options.say(f"input  {input.name}: {input.type}{note}")
    for output in part.outputs:
        options.say(f"output {output.name}: {output.type}")
    return DONE
