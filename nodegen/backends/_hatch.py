"""`[tool.hatch.build.hooks.nodegen]`."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.plugin import hookimpl

from .._folders import real_path
from ..emit._internal import Build, Job, owned_files
from . import generate_project, sdist_files


class NodegenHook(BuildHookInterface):  # type: ignore[type-arg]
    """Generates a project's dialects before hatchling collects its files."""

    PLUGIN_NAME = "nodegen"

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        builds = generate_project(Path(self.root))
        jobs = [build.job for build in builds]
        if self.target_name == "sdist":
            build_data["force_include"].update(self._sdist_files(builds))
        elif self.target_name == "wheel" and version == "editable":
            # Only a folder in which hatchling sees a module gets on the import path.
            build_data["artifacts"] += [self._pattern(job.out) for job in jobs]
        elif self.target_name == "wheel":
            # Forced, because hatchling leaves out what git ignores.
            build_data["force_include"].update(self._generated_files(jobs))

    def _pattern(self, folder: Path) -> str:
        """Matches just that folder, in the notation of .gitignore."""
        relative = Path(os.path.relpath(folder, self.root)).as_posix()
        return f"/{re.escape(relative)}/"

    def _generated_files(self, jobs: list[Job]) -> dict[str, str]:
        """Maps each generated file's path to its path in the wheel."""
        files = {}
        for job in jobs:
            for path in owned_files(job.out):
                relative = os.path.relpath(path, self.root)
                files[str(path)] = self.build_config.get_distribution_path(relative)
        return files

    def _sdist_files(self, builds: list[Build]) -> dict[str, str]:
        """Maps each file's path to its path in the sdist."""
        self._scratch = tempfile.TemporaryDirectory()
        root = Path(self.root)
        files: dict[str, str] = {}
        for name, path in sdist_files(builds, root).items():
            source = root / name
            # hatchling stores a linked file as a link, and a folder under one name only.
            if real_path(path) != real_path(root) / name:
                source = Path(self._scratch.name, str(len(files)))
                source.write_bytes(path.read_bytes())
            files[str(source)] = name
        return files

    def finalize(self, version: str, build_data: object, artifact_path: str) -> None:
        if self.target_name == "sdist":
            self._scratch.cleanup()


@hookimpl
def hatch_register_build_hook() -> type[NodegenHook]:
    """Registers the hook with hatchling."""
    return NodegenHook
