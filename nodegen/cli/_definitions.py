"""The commands that read, start or copy definitions, such as `init`, `freeze` and `compat`."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from .._files import replace_file
from .._folders import shipped_dialect
from .._resources import few_collections
from .._wording import counted, printable, printable_lines
from ._common import DIFFERENT, DONE, Commands

if TYPE_CHECKING:
    from ..defs._internal import Dialect


def register(commands: Commands) -> None:
    """Adds the commands of this module."""
    _add_init(commands)
    _add_freeze(commands)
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


def _add_freeze(commands: Commands) -> None:
    parser = commands.add_parser(
        "freeze", help="keep a released version in the history"
    )
    parser.add_argument(
        "defs",
        metavar="DEFS",
        nargs="?",
        type=Path,
        help="default: the project's dialects that have a history",
    )
    parser.set_defaults(run=_freeze)


def _add_compat(commands: Commands) -> None:
    parser = commands.add_parser(
        "compat", help="list the changes that break callers or saved files"
    )
    parser.add_argument(
        "old",
        metavar="OLD",
        nargs="?",
        type=Path,
        help="the released definitions; default: the last frozen version",
    )
    parser.add_argument(
        "new",
        metavar="NEW",
        nargs="?",
        type=Path,
        help="the changed ones; default: the project's dialects",
    )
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
        print(printable_lines(text), end="")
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


def _with_history(defs: Path | None) -> list[tuple[Path, Dialect]]:
    """Loads the dialect in `defs`, or else those of the project that have a history."""
    from ..emit._internal import cached_dialect

    loaded = [(folder, cached_dialect(folder)) for folder in _folders(defs)]
    if found := [pair for pair in loaded if pair[1].history is not None]:
        return found
    places = ", ".join(str(folder) for folder, _ in loaded)
    raise ValueError(
        f"{places}: there is no history; add `history: ../history` under `dialect`"
    )


@few_collections(1_000_000)
def _freeze(arguments: argparse.Namespace) -> int:
    from ..defs._internal import freeze

    for defs, dialect in _with_history(arguments.defs):
        folder, is_new = freeze(dialect, defs)
        state = "frozen" if is_new else "frozen already"
        print(
            printable(
                f"{folder}: version {dialect.version} of {dialect.name} is {state}"
            )
        )
    return DONE


def _compared(arguments: argparse.Namespace) -> list[tuple[Dialect, Dialect]]:
    from ..emit._internal import cached_dialect

    if arguments.new is not None:
        # A copy of a folder has another name, which must not read as another domain.
        new = cached_dialect(arguments.new)
        return [(cached_dialect(arguments.old, default_name=new.name), new)]
    # A lone argument is NEW.
    dialects = [dialect for _, dialect in _with_history(arguments.old)]
    pairs = [(old.dialect, d) for d in dialects if (old := d.released or d.previous)]
    if not pairs:
        raise ValueError(
            "no version is frozen yet; run `nodegen freeze`, or give OLD and NEW"
        )
    return pairs


@few_collections(1_000_000)
def _compat(arguments: argparse.Namespace) -> int:
    from ..defs._internal import findings

    found = [finding for pair in _compared(arguments) for finding in findings(*pair)]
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


def _folders(defs: Path | None) -> list[Path]:
    from ..emit._internal import configured_jobs, nearest_pyproject

    if defs is None:
        return [job.defs for job in configured_jobs(nearest_pyproject(Path()))]
    return [shipped_dialect(defs) or defs]


@few_collections(1_000_000)
def _docs(arguments: argparse.Namespace) -> int:
    from ..emit._internal import cached_dialect, reference

    folders = _folders(arguments.defs)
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
