"""The commands that read or start definitions: `init`, `compat`, `schema`, `docs`, `scaffold`."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from .._files import replace_file
from .._folders import shipped_dialect
from .._garbage import few_collections
from .._wording import counted, printable, printable_lines
from ._common import DIFFERENT, DONE, Commands


def register(commands: Commands) -> None:
    """Adds the commands of this module."""
    _add_init(commands)
    _add_compat(commands)
    _add_schema(commands)
    _add_docs(commands)
    _add_scaffold(commands)


def _add_init(commands: Commands) -> None:
    parser = commands.add_parser("init", help="start a project")
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument(
        "--cpp", action="store_true", help="with a C++ kernel for onnxruntime"
    )
    parser.set_defaults(run=_init)


def _add_compat(commands: Commands) -> None:
    parser = commands.add_parser(
        "compat", help="list the changes that break callers or saved files"
    )
    parser.add_argument(
        "old", metavar="OLD", type=Path, help="the released definitions"
    )
    parser.add_argument("new", metavar="NEW", type=Path, help="the changed ones")
    parser.set_defaults(run=_compat)


def _add_schema(commands: Commands) -> None:
    parser = commands.add_parser(
        "schema", help="print the format's JSON Schema, for editors"
    )
    parser.add_argument("-o", "--out", type=Path, help="write to this file instead")
    parser.set_defaults(run=_schema)


def _add_docs(commands: Commands) -> None:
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


def _add_scaffold(commands: Commands) -> None:
    parser = commands.add_parser(
        "scaffold", help="write definitions from operator schemas"
    )
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="onnx, onnxruntime, aten, or a model file for its unknown operators",
    )
    parser.add_argument(
        "-o",
        "--out",
        metavar="DEFS",
        type=Path,
        required=True,
        help="the folder to write",
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--ops",
        nargs="+",
        metavar="OP",
        help="aten: these operators, as in relu or add.Tensor",
    )
    which.add_argument("--all", action="store_true", help="aten: every operator")
    parser.set_defaults(run=_scaffold)


def _emit(text: str, out: Path | None) -> int:
    if out is None:
        sys.stdout.write(printable_lines(text))
    else:
        replace_file(out, text.encode())
    return DONE


def _init(arguments: argparse.Namespace) -> int:
    from ..emit._internal import create_project

    create_project(arguments.folder, arguments.cpp)
    folder = printable(str(arguments.folder))
    print(f'Created {folder}. In it, run `pip install -e ".[test]"` once.')
    print("Edit defs/nodes.yaml, and run `nodegen build`, `nodegen test` and `pytest`.")
    if arguments.cpp:
        print("Build the kernel with `cmake -S cpp -B build && cmake --build build`,")
        print("and give its library to `nodegen test --library`.")
    return DONE


@few_collections(1_000_000)
def _compat(arguments: argparse.Namespace) -> int:
    from .._compat import findings
    from ..emit._internal import cached_dialect

    # A copy of a folder has another name, which must not read as another domain.
    new = cached_dialect(arguments.new)
    found = findings(cached_dialect(arguments.old, default_name=new.name), new)
    if not found:
        print("No breaking changes.")
        return DONE
    for finding in found:
        print(printable_lines(str(finding)))
    print(f"{counted(len(found), 'breaking change')}.")
    return DIFFERENT


def _schema(arguments: argparse.Namespace) -> int:
    from ..defs._internal import json_schema

    return _emit(json.dumps(json_schema(), indent=2) + "\n", arguments.out)


def _documented_folders(defs: Path | None) -> list[Path]:
    from ..emit._internal import configured_jobs, nearest_pyproject

    if defs is None:
        return [job.defs for job in configured_jobs(nearest_pyproject(Path()))]
    return [shipped_dialect(defs) or defs]


@few_collections(1_000_000)
def _docs(arguments: argparse.Namespace) -> int:
    from ..emit._internal import cached_dialect, reference

    folders = _documented_folders(arguments.defs)
    pages = [reference(cached_dialect(folder)) for folder in folders]
    return _emit("\n".join(pages), arguments.out)


def _scaffold(arguments: argparse.Namespace) -> int:
    from .._scaffold import from_source, write

    scaffold = from_source(
        arguments.source, arguments.out, arguments.ops or (), arguments.all
    )
    write(scaffold, arguments.out)
    print(printable(f"{arguments.out}: {counted(len(scaffold.nodes), 'definition')}"))
    return DONE
