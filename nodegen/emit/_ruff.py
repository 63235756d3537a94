"""Runs ruff's formatter, for projects that choose it over black."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path


def _program() -> str:
    """Finds the ruff that is installed beside nodegen, or else the one on the PATH."""
    try:
        from ruff.__main__ import find_ruff_bin

        return str(find_ruff_bin())
    except (ImportError, FileNotFoundError):
        if found := shutil.which("ruff"):
            return found
    raise FileNotFoundError(
        'formatter = "ruff" needs ruff: `pip install ruff`, or list it beside nodegen in '
        "`build-system.requires` or in the hook's `additional_dependencies`"
    )


def _run(*arguments: str) -> str:
    done = subprocess.run(
        [_program(), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode:
        reason = done.stderr.strip() or f"exit code {done.returncode}"
        raise ChildProcessError(f"ruff failed: {reason}")
    return done.stdout


def ruff_version() -> str:
    """Asks ruff for its version. Raises OSError if it is missing or does not run."""
    return _run("--version")


def ruff_format(files: Mapping[str, str]) -> dict[str, str]:
    """Formats modules, by file name, in one call and with ruff's default settings."""
    with tempfile.TemporaryDirectory(prefix="nodegen-") as folder:
        # Numbered, since two names may differ in case alone.
        paths = {name: Path(folder, f"{i}_{name}") for i, name in enumerate(files)}
        for name, path in paths.items():
            path.write_text(files[name], encoding="utf-8", newline="\n")
        options = ["--isolated", "--no-cache", "--no-respect-gitignore"]
        _run("format", *options, "--target-version=py311", folder)
        return {name: path.read_text(encoding="utf-8") for name, path in paths.items()}
