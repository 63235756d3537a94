"""`[tool.hatch.build.hooks.nodegen]`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.plugin import hookimpl


class NodegenHook(BuildHookInterface):  # type: ignore[type-arg]
    PLUGIN_NAME = "nodegen"

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        from ..emit._output import owned_files
        from ._generate import generate_project

        jobs = generate_project(Path(self.root))
        if self.target_name != "wheel" or version == "editable":
            return
        # Forced, because hatchling leaves out what git ignores.
        for path in (path for job in jobs for path in owned_files(job.out)):
            relative = os.path.relpath(path, self.root)
            build_data["force_include"][str(path)] = (
                self.build_config.get_distribution_path(relative)
            )


@hookimpl
def hatch_register_build_hook() -> type[NodegenHook]:
    return NodegenHook
