"""`nodegen build`, with its `--watch`."""

from __future__ import annotations

import argparse
import contextlib
import keyword
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from .._folders import branches, real_path
from .._resources import few_collections
from .._wording import counted, printable, printable_lines
from ..emit._internal import (
    Build,
    Change,
    Job,
    configured_jobs,
    find_pyproject,
    link_chain,
    nearest_pyproject,
    owned_files,
    single_job,
)
from ._common import BAD_INPUT, DIFFERENT, DONE, Commands, report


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
    parser.add_argument(
        "--cpp", metavar="DIR", type=Path, help="also generate C++, in this folder"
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
        folders = arguments.defs, arguments.out, arguments.templates, arguments.cpp
        return [single_job(*folders)]
    if arguments.defs or arguments.out or arguments.templates:
        raise ValueError("give both DEFS and -o OUT, or neither")
    return configured_jobs(nearest_pyproject(Path()), arguments.cpp)


def _run(arguments: argparse.Namespace) -> int:
    if not arguments.watch:
        return _build(_jobs(arguments), arguments.check, arguments.git)
    if arguments.defs:
        pyproject = find_pyproject(arguments.out or Path())
    else:
        pyproject = nearest_pyproject(Path())
    build = partial(_build, git=arguments.git)
    return _watch(lambda: _jobs(arguments), build, pyproject)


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
    """Writes or checks one package, and returns whether it counts as stale."""
    out = build.job.out
    changes = build.finish(check)
    if check:
        for change in changes:
            print(printable_lines(change.diff()))
    cpp = [change for change in changes if change.path.parent == build.job.cpp]
    python = [change for change in changes if change not in cpp]
    print(printable(f"{out}: {_summary(python, check)}"), flush=True)
    if build.job.cpp is not None:
        print(printable(f"{build.job.cpp}: {_summary(cpp, check)}"), flush=True)
    if cpp and not check:
        print(printable_lines("\n".join(build.notes)), flush=True)
    if python and not check:
        _warn_if_not_importable(out)
    if git and (untracked := [p for o in build.job.outputs for p in _untracked(o)]):
        print(printable(f"not added to git: {', '.join(untracked)}"))
        return True
    return bool(changes) and (check or git)


@few_collections(1_000_000)
def _build(jobs: Sequence[Job], check: bool = False, git: bool = False) -> int:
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


def _links_below(folder: Path) -> list[Path]:
    links = []
    # The build reports a folder that cannot be listed.
    with contextlib.suppress(OSError):
        for branch in branches(folder, with_hidden=True):
            links.append(branch.folder)
            links.extend(filter(Path.is_symlink, branch.files))
    return links


def _sources(jobs: Sequence[Job], pyproject: Path | None) -> set[Path]:
    """Returns the files and folders that builds read, and the links on the way to them."""
    roots = [pyproject]
    for job in jobs:
        build = Build(job)
        roots += [job.defs, job.templates, *build.used_folders, *build.helper_files]
    sources: set[Path] = set()
    for root in filter(None, roots):
        if not root.exists():
            continue
        links_above = filter(Path.is_symlink, root.absolute().parents)
        sources.update(link_chain(link)[0] for link in links_above)
        for path in (root, *_links_below(root)):
            sources.update(Path(os.path.normpath(place)) for place in link_chain(path))
    return sources


def _watched_folders(sources: set[Path]) -> set[Path]:
    folders = set()
    for path in sources:
        if path.is_dir() and not path.is_symlink():
            folders.add(path)
        elif path.parent.is_dir():
            # Editors replace a file to save it, which only its folder sees.
            folders.add(path.parent)
    return folders


def _changes(sources: set[Path], jobs: Sequence[Job]) -> Iterator[object]:
    """Yields something true for a change, and something false now and then."""
    import watchfiles

    outputs = [real_path(out) for job in jobs for out in job.outputs]
    helper_folders = {
        real_path(j.defs if j.defs.is_dir() else j.defs.parent) for j in jobs
    }

    def matters(change: object, name: str) -> bool:
        # A folder that links lead to is reported under any one of its names.
        path = real_path(Path(name).parent) / Path(name).name
        # Such a module may be the one that the last build missed.
        is_beside = path.suffix == ".py" and path.parent in helper_folders
        if path in sources or (is_beside and path.parent not in outputs):
            return path not in outputs
        is_definition = path.suffix in (".yaml", ".yml")
        if not is_definition and any(map(path.is_relative_to, outputs)):
            return False
        return any(map(path.is_relative_to, sources))

    return watchfiles.watch(
        *_watched_folders(sources),
        watch_filter=matters,
        rust_timeout=200,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )


def _watch(
    find_jobs: Callable[[], list[Job]],
    build: Callable[[list[Job]], int],
    pyproject: Path | None,
) -> int:
    """Builds after each change, until it is interrupted."""
    try:
        import watchfiles  # noqa: F401
    except ImportError:
        raise ImportError(
            "--watch needs watchfiles: install nodegen's `watch` extra, or `pip install watchfiles`"
        ) from None
    jobs = find_jobs()
    if not _sources(jobs, None):
        # There is nothing to watch, and the build says what is missing.
        return build(jobs)

    def rebuild() -> None:
        try:
            build(find_jobs())
        except Exception as error:
            if not report(error):
                raise
        print("Watching for changes; press Ctrl-C to stop.", flush=True)

    while True:
        # `rebuild` reports these.
        with contextlib.suppress(OSError, ValueError):
            jobs = find_jobs()
        sources = _sources(jobs, pyproject)
        if not sources:
            return build(jobs)
        changes = _changes(sources, jobs)
        # The watch is set up after this, so no edit during the build is lost.
        next(changes)
        rebuild()
        # A build may find a used dialect that is not watched yet.
        if _sources(jobs, pyproject) == sources:
            next(filter(None, changes))
