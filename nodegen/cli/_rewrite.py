"""`nodegen rewrite`."""

from __future__ import annotations

import argparse
import dataclasses
import importlib
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from .._wording import printable
from ..emit._internal import Job, generate, update
from . import _model_options as options
from . import _transforming
from ._errors import users_code
from ._parsing import Commands
from ._simplify import add_folding_option, simplify_and_say

if TYPE_CHECKING:
    from ..defs._internal import Dialect
    from ..graph import Function, Node

_MOST_PROBLEMS = 10


def register(commands: Commands) -> None:
    """Adds the command."""
    parser = commands.add_parser("rewrite", help="apply a dialect's rules to a model")
    parser.add_argument("model", metavar="MODEL", type=Path)
    parser.add_argument(
        "--rules",
        metavar="DEFS",
        type=Path,
        required=True,
        help="the definitions that hold the rules",
    )
    parser.add_argument(
        "--group",
        metavar="NAME",
        action="append",
        help="apply this group, not the rules without one; repeat it for several in turn",
    )
    parser.add_argument(
        "--simplify",
        action="store_true",
        help="first simplify the model, so that exporters' spellings become one",
    )
    add_folding_option(parser)
    _transforming.add_options(parser)
    parser.set_defaults(run=_run)


def _check_groups(defs: Path, dialect: Dialect, groups: Sequence[str | None]) -> None:
    """Refuses a group that has no rules before the model is loaded."""
    present = {rule.group for rule in dialect.rewrites.rules}
    if not present:
        raise ValueError(f"{defs} has no rules")
    names = ", ".join(sorted(filter(None, present)))
    for group in groups:
        if group in present:
            continue
        if group is None:
            raise ValueError(f"every rule of {defs} has a group; give --group: {names}")
        known = f"the groups are: {names}" if names else "none has a group"
        raise ValueError(f"no rule of {defs} is in the group '{group}'; {known}")


def _groups(arguments: argparse.Namespace) -> Sequence[str | None]:
    return arguments.group or [None]


def _import_rules(
    defs: Path, groups: Sequence[str | None], scratch: Path
) -> ModuleType:
    from ..defs._internal import load_dialect

    dialect = load_dialect(defs)
    _check_groups(defs, dialect, groups)
    job = Job(defs, scratch / f"rules_{scratch.name}")
    update(job.out, generate(dialect, job, may_spawn=True))
    # What the definitions import may lie here, or beside them.
    sys.path += [str(scratch), "", str(defs.resolve().parent)]
    with users_code(f"importing the rules of {defs}"):
        return importlib.import_module(job.out.name)


def _problems(function: Function) -> dict[tuple[Node, str | None], str]:
    """What `verify` finds, by node and field, since a rule may change a message's types."""
    from ..graph import VerificationError

    try:
        function.verify()
    except VerificationError as error:
        return {(p.node, p.field): printable(str(p)) for p in error.problems}
    return {}


def _rewrite(
    function: Function, arguments: argparse.Namespace, package: ModuleType
) -> None:
    from ..passes import apply_rules

    if arguments.simplify:
        simplify_and_say(function, arguments.fold_parameters)
    known = set(_problems(function))
    for group in _groups(arguments):
        with users_code("a rule"):
            report = apply_rules(function, package.RULES, group)
        # One rule at a time, so that a line break in a node's name is escaped too.
        for name, count in report.fired.items():
            options.say(dataclasses.replace(report, fired={name: count}))
    caused = [text for key, text in _problems(function).items() if key not in known]
    if caused:
        heading = (
            f"the rules made the model invalid, so {arguments.out} was not written"
        )
        raise ValueError("\n".join([heading, *caused[:_MOST_PROBLEMS]]))


def _run(arguments: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        package = _import_rules(arguments.rules, _groups(arguments), Path(scratch))
        return _transforming.transform(
            arguments, lambda f: _rewrite(f, arguments, package), [package]
        )
