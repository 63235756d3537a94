"""`nodegen build --watch`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

from ..emit._build import Build, Job
from ._errors import report


def _sources(jobs: Sequence[Job], pyproject: Path | None) -> list[Path]:
    used = [folder for job in jobs for folder in Build(job).used_folders]
    paths = [
        pyproject,
        *used,
        *(path for job in jobs for path in (job.defs, job.templates)),
    ]
    return sorted({path.resolve() for path in paths if path and path.exists()})


def _wait_for_change(
    sources: list[Path], jobs: Sequence[Job], started: Callable[[], object]
) -> None:
    import watchfiles

    outputs = [job.out.resolve() for job in jobs]

    def matters(change: object, name: str) -> bool:
        path = Path(name)
        is_output = path.suffix not in (".yaml", ".yml") and any(
            map(path.is_relative_to, outputs)
        )
        return not is_output and any(map(path.is_relative_to, sources))

    # Editors replace a file to save it, so a lone file is watched through its folder.
    folders = {path if path.is_dir() else path.parent for path in sources}
    changes = watchfiles.watch(
        *folders, watch_filter=matters, rust_timeout=200, yield_on_timeout=True
    )
    next(changes)  # the watch is set up by now, so no edit during the build is lost
    started()
    next(filter(None, changes))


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
        return build(jobs)  # says what is missing

    def rebuild() -> None:
        try:
            build(find_jobs())
        except Exception as error:
            if not report(error):
                raise
        print("Watching for changes; press Ctrl-C to stop.", flush=True)

    while True:
        with contextlib.suppress(OSError, ValueError):  # rebuild reports it
            jobs = find_jobs()
        _wait_for_change(_sources(jobs, pyproject), jobs, rebuild)
