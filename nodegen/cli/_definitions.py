"""The commands that read or start definitions without building them."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from .._files import replace_file
from .._folders import shipped
from ._errors import DIFFERENT, DONE


def register(commands: Any) -> None:
    parser = commands.add_parser("init", help="start a project")
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.set_defaults(run=_init)

    parser = commands.add_parser(
        "compat", help="list the changes that break callers or saved files"
    )
    parser.add_argument(
        "old", metavar="OLD", type=Path, help="the released definitions"
    )
    parser.add_argument("new", metavar="NEW", type=Path, help="the changed ones")
    parser.set_defaults(run=_compat)

    parser = commands.add_parser(
        "schema", help="print the format's JSON Schema, for editors"
    )
    parser.add_argument("-o", "--out", type=Path, help="write to this file instead")
    parser.set_defaults(run=_schema)

    parser = commands.add_parser(
        "docs", help="print a dialect's reference, in Markdown"
    )
    parser.add_argument(
        "defs",
        metavar="DEFS",
        nargs="?",
        type=Path,
        help="a folder or a shipped dialect's name; default: the project's dialects",
    )
    parser.add_argument("-o", "--out", type=Path, help="write to this file instead")
    parser.set_defaults(run=_docs)


def _emit(text: str, out: Path | None) -> int:
    if out is None:
        sys.stdout.write(text)
    else:
        replace_file(out, text.encode())
    return DONE


def _init(arguments: argparse.Namespace) -> int:
    from ..emit._internal import create_project

    create_project(arguments.folder)
    print(
        f"Created {arguments.folder}. Edit defs/nodes.yaml there, then run `nodegen build` and `pytest`."
    )
    return DONE


def _compat(arguments: argparse.Namespace) -> int:
    from ..compat._internal import findings
    from ..defs._internal import load_dialect

    # A copy of a folder has another name, which must not read as another domain.
    new = load_dialect(arguments.new)
    found = findings(load_dialect(arguments.old, default_name=new.name), new)
    print(
        *found,
        f"{len(found) or 'No'} breaking change{'s' * (len(found) != 1)}.",
        sep="\n",
    )
    return DIFFERENT if found else DONE


def _schema(arguments: argparse.Namespace) -> int:
    from ..defs._internal import json_schema

    return _emit(json.dumps(json_schema(), indent=2) + "\n", arguments.out)


def _docs(arguments: argparse.Namespace) -> int:
    from ..defs._internal import load_dialect
    from ..emit._internal import configured_jobs, nearest_pyproject, reference

    defs = arguments.defs
    if defs is None:
        folders = [job.defs for job in configured_jobs(nearest_pyproject(Path()))]
    else:
        is_shipped = not defs.exists() and (shipped("node_defs") / defs).is_dir()
        folders = [shipped("node_defs") / defs if is_shipped else defs]
    return _emit(
        "\n".join(reference(load_dialect(folder)) for folder in folders), arguments.out
    )
