"""`nodegen rewrite`."""

from __future__ import annotations

import argparse
import importlib
import sys
import tempfile
from pathlib import Path
from typing import Any

from ..emit._build import Job, generate, update
from . import _model_options as options
from ._errors import DIFFERENT, DONE


def register(commands: Any) -> None:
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
        "-o", "--out", type=Path, required=True, help="the model to write"
    )
    parser.add_argument(
        "--verify",
        action="store_true",
        help="run both models, and write nothing if they differ",
    )
    options.add_tolerance_options(parser)
    options.add_feed_options(parser)
    options.add_load_options(parser)
    parser.set_defaults(run=_run)


def _import_rules(defs: Path, scratch: Path) -> Any:
    from ..defs._load import load_dialect

    dialect = load_dialect(defs)
    if not dialect.rewrites.rules:
        raise ValueError(f"{defs} has no rules")
    job = Job(defs, scratch / f"rules_{scratch.name}")
    update(job.out, generate(dialect, job, may_spawn=True))
    # What the definitions import may lie here, or beside them.
    sys.path += [str(scratch), "", str(defs.resolve().parent)]
    return importlib.import_module(job.out.name)


def _run(arguments: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        return _rewrite(arguments, _import_rules(arguments.rules, Path(scratch)))


def _rewrite(arguments: argparse.Namespace, package: Any) -> int:
    from ..execute import compare
    from ..passes import apply_rules

    backend = options.backend_for_output(arguments.model, arguments.out)
    original = options.load_model(arguments.model, arguments, [package])
    function = original.module.clone().main
    print(apply_rules(function, package.RULES))
    if arguments.verify:
        feeds = options.feeds_for(original, arguments)
        if difference := compare(
            original, function, feeds, rtol=arguments.rtol, atol=arguments.atol
        ):
            print(f"{difference}\n{arguments.out} was not written.")
            return DIFFERENT
        print("Both models agree.")
    backend.save(
        function, arguments.out, lambda: options.feeds_for(original, arguments)
    )
    return DONE
