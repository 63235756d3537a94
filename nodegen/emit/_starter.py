"""The project that `nodegen init` writes."""

from __future__ import annotations

import json
import logging
import re
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from .._files import Stage
from .._folders import real_path
from ._build import Build, configured_jobs
from ._cpp import namespace_for
from ._render import environment

_PLACEHOLDER_URL = "file:///path/to/nodegen"
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "defs/nodes.yaml": "nodes.yaml",
    "tests/test_nodes.py": "test_nodes.py",
    "tests/test_definitions.py": "test_definitions.py",
    ".pre-commit-config.yaml": "pre-commit-config.yaml",
    ".gitignore": "gitignore",
}


def _installed_from() -> str | None:
    """The URL of this very nodegen, if its installer noted one."""
    try:
        noted = distribution("nodegen").read_text("direct_url.json")
    except PackageNotFoundError:
        return None
    if not noted:
        return None
    origin = json.loads(noted)
    url: str = origin["url"]
    if vcs := origin.get("vcs_info"):
        # An older pip refuses a VCS URL without a host.
        url = re.sub("^file:///", "file://localhost/", url)
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if subdirectory := origin.get("subdirectory"):
        url += f"#subdirectory={subdirectory}"
    return url


def _requirement() -> str:
    if url := _installed_from():
        return f"nodegen @ {url}"
    # A bare name would let pip fetch whatever has that name on PyPI.
    logging.getLogger("nodegen").warning(
        "nodegen: warning: nodegen is not on PyPI, and this copy does not record where "
        "it came from. Before you install or package the project, replace %s in its "
        "pyproject.toml with the URL of nodegen's wheel or repository.",
        _PLACEHOLDER_URL,
    )
    return f"nodegen @ {_PLACEHOLDER_URL}"


def write_project(folder: Path, cpp: bool) -> None:
    files = _FILES | ({"cpp/kernels.cc": "kernels.cc"} if cpp else {})
    if taken := [name for name in files if (folder / name).exists()]:
        raise FileExistsError(
            f"{folder} already has {', '.join(taken)}; nothing was written"
        )
    name = "_".join(re.findall(r"[a-z][a-z0-9]*", real_path(folder).name.lower()))
    if name in ("", "nodegen"):
        name = "my"
    env = environment([])
    context = {
        "cpp": cpp,
        "namespace": namespace_for(name, env),
        # C++17 has no float16.
        "kinds": ["float32", "float64"] if cpp else ["float16", "float32", "float64"],
        "name": name,
        "package": f"{name.removesuffix('_ops')}_ops",
        "requirement": _requirement(),
    }
    with Stage() as stage:
        for path, stem in files.items():
            template = env.get_template(f"starter/{stem}.jinja")
            real_path((folder / path).parent).mkdir(parents=True, exist_ok=True)
            stage.path_for(folder / path).write_bytes(template.render(context).encode())
    for build in map(Build, configured_jobs(folder / "pyproject.toml")):
        build.prepare()
        build.finish()
