"""The project that `nodegen init` writes."""

from __future__ import annotations

import json
import re
from importlib.metadata import distribution
from pathlib import Path

from .._files import Stage
from ..defs._links import real_path
from ._build import Build
from ._project import configured_jobs
from ._render import environment

_FILES = {
    "pyproject.toml": "pyproject.toml",
    "defs/nodes.yaml": "nodes.yaml",
    "tests/test_nodes.py": "test_nodes.py",
    ".pre-commit-config.yaml": "pre-commit-config.yaml",
    ".gitignore": "gitignore",
}


def _requirement() -> str:
    """This very nodegen: from the place that it was installed from, if pip noted one."""
    installed = distribution("nodegen")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"nodegen @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"nodegen @ {origin['url']}" if origin else f"nodegen>={installed.version}"


def create_project(folder: Path) -> None:
    if taken := [name for name in _FILES if (folder / name).exists()]:
        raise FileExistsError(
            f"{folder} already has {', '.join(taken)}; nothing was written"
        )
    name = "_".join(re.findall(r"[a-z][a-z0-9]*", real_path(folder).name.lower()))
    name = "my" if name in ("", "nodegen") else name
    context = {
        "name": name,
        "package": f"{name.removesuffix('_ops')}_ops",
        "requirement": _requirement(),
    }
    with Stage() as stage:
        for path, name in _FILES.items():
            template = environment([]).get_template(f"starter/{name}.jinja")
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            stage.path_for(folder / path).write_bytes(template.render(context).encode())
    for build in map(Build, configured_jobs(folder / "pyproject.toml")):
        build.prepare()
        build.finish()
