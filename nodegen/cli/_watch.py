"""`nodegen build --watch`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from .._folders import branches, real_path
from ..emit._internal import Build, Job, link_chain
from ._errors import report


def _links_below(folder: Path) -> list[Path]:
    links = []
    # The build reports a folder that cannot be listed.
    with contextlib.suppress(OSError):
        for branch in branches(folder, with_hidden=True):
            links.append(branch.folder)
            links.extend(filter(Path.is_symlink, branch.files))
    return links


def _sources(jobs: Sequence[Job], pyproject: Path | None) -> set[Path]:
    """The files and folders that builds read, and the links on the way to them."""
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
    """Gives something true for a change, and something false now and then."""
    import watchfiles

    outputs = [real_path(job.out) for job in jobs]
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


def watch(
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
