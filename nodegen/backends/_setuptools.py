"""Generates the dialects of a setuptools project that has `[tool.nodegen.setuptools]`.

setuptools calls this for every project while nodegen is installed, so it asks first.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

from ..emit._internal import Build, ProjectError, owned_files, settings
from . import generate_project, path_within, sdist_files

_PYPROJECT = Path("pyproject.toml")


class _BuildPy(Protocol):
    """The part of setuptools' command that is used here. It need not be installed."""

    build_lib: str
    packages: list[str] | None

    def get_package_dir(self, package: str) -> str: ...

    def ensure_finalized(self) -> None: ...


class _Distribution(Protocol):
    script_name: str | None
    have_run: dict[str, bool]
    run_command: Callable[[str], None]

    def get_command_obj(self, command: str) -> _BuildPy: ...


def _is_enabled() -> bool:
    try:
        table = settings(_PYPROJECT)
    except (OSError, ProjectError):
        # setuptools says what is wrong with it.
        return False
    return isinstance(table, dict) and "setuptools" in table


def _built_folder(command: _BuildPy, out: Path) -> Path | None:
    """Returns where `out` goes in the build folder, if a shipped package holds it."""
    for package in sorted(command.packages or (), key=len, reverse=True):
        if below := path_within(command.get_package_dir(package), out):
            return Path(command.build_lib, *package.split("."), below)
    return None


def _build_py(command: _BuildPy, builds: list[Build], run: Callable[[], None]) -> None:
    """Runs `build_py`, which alone copies only modules and keeps earlier builds' files."""
    if any(path_within(command.build_lib, build.job.out) for build in builds):
        return run()  # it builds in place, so these files are no copies
    for folder, _, _ in os.walk(command.build_lib):
        for path in owned_files(Path(folder)):
            path.unlink()
    run()
    for build in builds:
        if target := _built_folder(command, build.job.out):
            for path in owned_files(build.job.out):
                copy = target / path.relative_to(build.job.out)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)


def generate(distribution: _Distribution) -> None:
    """Runs before setuptools looks for packages, so that it finds the generated ones."""
    if not (distribution.script_name and _is_enabled()):
        return
    builds = generate_project(Path())
    run_command = distribution.run_command

    # A class in `cmdclass` would give way to the project's own, which is read later.
    def run(name: str) -> None:
        if name == "build_py":
            command = distribution.get_command_obj(name)
            command.ensure_finalized()
            # A command runs once, however often it is asked for.
            is_due = not distribution.have_run.get(name)
            if is_due and not getattr(command, "editable_mode", False):
                return _build_py(command, builds, lambda: run_command(name))
        return run_command(name)

    distribution.run_command = run


def source_files(folder: str = "") -> Iterator[str]:
    """Yields the files that an sdist gets from nodegen."""
    if _is_enabled():
        yield from sdist_files(generate_project(Path()), Path())
