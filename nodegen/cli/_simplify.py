"""`nodegen simplify`."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from . import _model_options as options
from . import _transforming
from ._errors import users_code
from ._parsing import Commands

if TYPE_CHECKING:
    from ..graph import Function, Node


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
    _transforming.add_options(parser)
    parser.set_defaults(run=_run)


def _fix_dims(function: Function, sizes: Mapping[str, int]) -> None:
    from ..graph._internal import names_in, substituted, suggestion
    from ..graph.helpers import with_dims

    inputs = [p.result for p in function.inputs if p.type.dims]
    dims = [dim for value in inputs for dim in value.dims if isinstance(dim, str)]
    for name in sizes:
        if name not in dims:
            hint = suggestion(name, dims)
            raise ValueError(f"no input has a dim called '{name}'{hint}")
    known = {dim: dim for dim in dims} | dict(sizes)
    for value in inputs:
        if any(dim in sizes or names_in(dim) & sizes.keys() for dim in value.dims):
            fixed = tuple(substituted(dim, known) for dim in value.dims)
            value.set_type_unsafe(with_dims(value, fixed))


def _operator(node: Node) -> str:
    """All versions of an operator go by its name in the file."""
    from ..graph._internal import kind_text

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


def simplify_and_say(function: Function) -> None:
    """Prints how many nodes of each operator there were, and are."""
    from ..passes import simplify

    before = _operator_counts(function)
    with users_code("a rule"):
        simplify(function)
    _say_counts(before, _operator_counts(function))


def _run(arguments: argparse.Namespace) -> int:
    def change(function: Function) -> None:
        _fix_dims(function, dict(arguments.fix_dim))
        simplify_and_say(function)

    return _transforming.transform(arguments, change, outputs_decide=True)
