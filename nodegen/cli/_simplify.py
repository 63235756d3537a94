"""`nodegen simplify`."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from . import _model_options as options
from . import _transforming
from ._errors import users_code
from ._parsing import Commands

if TYPE_CHECKING:
    from ..graph import Function, Node, Type


def register(commands: Commands) -> None:
    """Adds the command."""
    parser = commands.add_parser(
        "simplify", help="fold constants, and remove and fuse nodes"
    )
    parser.add_argument("model", metavar="MODEL", type=Path)
    parser.add_argument(
        "--fix-dim",
        action="append",
        type=options.dim_and_size,
        default=[],
        metavar="NAME=SIZE",
        help="give an open dim of the inputs this size for good; may be repeated",
    )
    add_folding_option(parser)
    _transforming.add_options(parser)
    parser.set_defaults(run=_run)


def add_folding_option(parser: argparse.ArgumentParser) -> None:
    """Adds `--fold-parameters`."""
    parser.add_argument(
        "--fold-parameters",
        action="store_true",
        help="also fold and merge a .pt2 file's state dict, so that checkpoints no longer fit",
    )


def _with_sizes(type: Type, sizes: Mapping[str, int]) -> Type:
    from ..graph._internal import names_in, substituted
    from ..graph.helpers import with_dims

    names = {name for dim in type.dims or () for name in (dim, *names_in(dim))}
    if names.isdisjoint(sizes):
        return type
    known = {name: name for dim in type.dims for name in names_in(dim)} | dict(sizes)
    fixed = ((substituted(dim, known), dim) for dim in type.dims)
    return with_dims(type, [old if new is None else new for new, old in fixed])


def _check_dims(function: Function, names: Iterable[str]) -> None:
    from ..graph._internal import suggestion

    dims = [d for p in function.inputs for d in p.type.dims or () if isinstance(d, str)]
    for name in names:
        if name not in dims:
            listed = f"; the open dims are: {', '.join(dict.fromkeys(dims)) or 'none'}"
            hint = suggestion(name, dims) or listed
            raise ValueError(f"no input has a dim called '{name}'{hint}")


def _fix_dims(function: Function, sizes: Mapping[str, int]) -> None:
    """What the file says of opaque nodes and outputs is kept, if nothing better is derived."""
    from ..execute._internal import is_from_torch
    from ..graph import OpaqueNode, execution_order
    from ..graph._internal import merged

    _check_dims(function, sizes)
    opaque = (n for n in execution_order(function) if isinstance(n, OpaqueNode))
    values = filter(None, (v for n in (*opaque, *function.outputs) for v in n.results))
    declared = {value: value.type for value in values}
    for placeholder in function.inputs:
        if (type := _with_sizes(placeholder.type, sizes)) != placeholder.type:
            placeholder.result.set_type_unsafe(type)
    if is_from_torch(function):
        from ..fx._internal import Guards

        Guards(function).check_types()
    for value, old in declared.items():
        fixed = _with_sizes(old, sizes)
        if fixed != old or value.type != old:
            value.set_type_unsafe(merged(value.type, fixed))


def _operator(node: Node) -> str:
    """All versions of an operator go by its name in the file."""
    from ..graph import OpaqueNode
    from ..graph._internal import kind_text

    if isinstance(node, OpaqueNode):
        return kind_text(node)
    return node.definition.op or kind_text(node)


def _operator_counts(function: Function) -> Counter[str]:
    from ..graph import nested_functions
    from ..graph._internal import operations

    nodes = (node for f in nested_functions(function) for node in operations(f))
    return Counter(map(_operator, nodes))


def _say_counts(before: Counter[str], after: Counter[str]) -> None:
    rows: list[tuple[str, object, object]] = [("Operator", "Before", "After")]
    rows += [(op, before[op], after[op]) for op in sorted(before | after)]
    rows.append(("Total", before.total(), after.total()))
    width = max(len(name) for name, _, _ in rows)
    options.say(*(f"{name:{width}}  {old:>7}  {new:>7}" for name, old, new in rows))


def simplify_and_say(function: Function, fold_parameters: bool) -> None:
    """Prints how many nodes of each operator there were, and are."""
    from ..passes import simplify

    before = _operator_counts(function)
    with users_code("a rule"):
        simplify(function, fold_parameters=fold_parameters)
    _say_counts(before, _operator_counts(function))


def _run(arguments: argparse.Namespace) -> int:
    def change(function: Function) -> None:
        if arguments.fix_dim:
            _fix_dims(function, dict(arguments.fix_dim))
        simplify_and_say(function, arguments.fold_parameters)

    return _transforming.transform(arguments, change, outputs_decide=True)
