"""`nodegen build`."""

from __future__ import annotations

import argparse
import gc
import keyword
import os
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from .._folders import real_path
from .._wording import counted, printable, printable_lines
from ..emit._internal import (
    Build,
    Change,
    Job,
    configured_jobs,
    nearest_pyproject,
    owned_files,
)
from ._errors import BAD_INPUT, DIFFERENT, DONE, report
from ._parsing import Commands


def register(commands: Commands) -> None:
    """Adds the command."""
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

    pyproject = None
    if not arguments.defs:
        pyproject = nearest_pyproject(Path())
    build = partial(_build, git=arguments.git)
    return watch(lambda: _jobs(arguments), build, pyproject)


def _untracked(out: Path) -> list[str]:
    """Returns the generated files that git lacks, which pre-commit would not notice."""
    import subprocess

    command = ["git", "ls-files", "-z", "--others", "--exclude-standard"]
    command += ["--", str(real_path(out))]
    output = subprocess.run(command, capture_output=True, check=False).stdout
    names = output.split(b"\0")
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


def _warn_if_not_importable(out: Path) -> None:
    """Warns only, since `importlib` and the commands can still load such a package."""
    name = Path(os.path.abspath(out)).name
    if not name.isidentifier() or keyword.iskeyword(name):
        warnings.warn(
            f"an `import` statement cannot name '{name}'; "
            "give the output folder a Python name, such as my_ops",
            stacklevel=1,
        )


def _finish(build: Build, check: bool, git: bool) -> bool:
    """Writes or checks one package. Gives whether it counts as stale."""
    out = build.job.out
    changes = build.finish(check)
    if check:
        for change in changes:
            print(printable_lines(change.diff()))
    print(printable(f"{out}: {_summary(changes, check)}"), flush=True)
    if changes and not check:
        _warn_if_not_importable(out)
    if git and (untracked := _untracked(out)):
        print(printable(f"not added to git: {', '.join(untracked)}"))
        return True
    return bool(changes) and (check or git)


def _build(jobs: Sequence[Job], check: bool = False, git: bool = False) -> int:
    # A build makes many objects, and frees few.
    gc.set_threshold(100_000)
    builds = [Build(job, may_spawn=True) for job in jobs]
    # Every build gets its turn, so that all that is wrong is reported at once.
    prepared = [_prepared(build) for build in builds]
    if not all(prepared):
        return BAD_INPUT
    stale = [_finish(build, check, git) for build in builds]
    if any(stale):
        return DIFFERENT
    return DONE


def _summary(changes: Sequence[Change], check: bool) -> str:
    if not changes:
        return "up to date"
    files = counted(len(changes), "file")
    if check:
        return f"{files} out of date; run `nodegen build`"
    return f"{files} updated"
