"""`nodegen build`."""

from __future__ import annotations

import argparse
import gc
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._folders import real_path
from ..emit._internal import (
    Build,
    Change,
    Job,
    configured_jobs,
    nearest_pyproject,
    owned_files,
)
from ._errors import BAD_INPUT, DIFFERENT, DONE, report


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "build",
        help="generate a package from definitions",
        description="Generates the package OUT from DEFS. With neither, builds each "
        "[[tool.nodegen.dialects]] in the nearest pyproject.toml.",
    )
    parser.add_argument(
        "defs", metavar="DEFS", nargs="?", type=Path, help="a folder or a YAML file"
    )
    parser.add_argument("-o", "--out", type=Path, help="the package's folder")
    parser.add_argument(
        "--templates", type=Path, help="a folder that overrides or adds templates"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--check",
        action="store_true",
        help="write nothing; show a diff and exit 1 if the output is stale",
    )
    mode.add_argument(
        "--watch", action="store_true", help="build again after each change"
    )
    parser.add_argument(
        "--git",
        action="store_true",
        help="for commit hooks: exit 1 if any output changed, or git does not track it",
    )
    parser.set_defaults(run=_run)


def _jobs(arguments: argparse.Namespace) -> list[Job]:
    if arguments.defs and arguments.out:
        return [Job(arguments.defs, arguments.out, arguments.templates)]
    if arguments.defs or arguments.out or arguments.templates:
        raise ValueError("give both DEFS and -o OUT, or neither")
    return configured_jobs(nearest_pyproject(Path()))


def _run(arguments: argparse.Namespace) -> int:
    if not arguments.watch:
        return _build(_jobs(arguments), arguments.check, arguments.git)
    from ._watch import watch

    pyproject = None if arguments.defs else nearest_pyproject(Path())
    return watch(lambda: _jobs(arguments), _build, pyproject)


def _untracked(out: Path) -> list[str]:
    """pre-commit notices changes to tracked files only, and a new node makes a new file."""
    import subprocess

    command = [
        "git",
        "ls-files",
        "-z",
        "--others",
        "--exclude-standard",
        "--",
        str(real_path(out)),
    ]
    names = subprocess.run(command, capture_output=True, check=False).stdout.split(
        b"\0"
    )
    listed = {Path(os.fsdecode(name)).resolve() for name in names}
    return [str(path) for path in owned_files(out) if real_path(path) in listed]


def _prepared(build: Build) -> bool:
    try:
        build.prepare()
    except Exception as error:
        if not report(error):
            raise
        return False
    return True


def _build(jobs: Sequence[Job], check: bool = False, git: bool = False) -> int:
    gc.set_threshold(100_000)  # a build makes many objects, and frees few
    builds = [Build(job, may_spawn=True) for job in jobs]
    if [build for build in builds if not _prepared(build)]:
        return BAD_INPUT
    is_stale = False
    for build in builds:
        changes = build.finish(check)
        is_stale |= bool(changes) and (check or git)
        for change in changes if check else ():
            print(change.diff())
        print(f"{build.job.out}: {_summary(changes, check)}", flush=True)
        if git and (untracked := _untracked(build.job.out)):
            is_stale = True
            print(f"not added to git: {', '.join(untracked)}")
    return DIFFERENT if is_stale else DONE


def _summary(changes: Sequence[Change], check: bool) -> str:
    if not changes:
        return "up to date"
    files = f"{len(changes)} file{'s' * (len(changes) > 1)}"
    return f"{files} out of date; run `nodegen build`" if check else f"{files} updated"
