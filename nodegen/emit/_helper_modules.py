"""Copies a dialect's own Python into its package, and spells the paths that lead there."""

from __future__ import annotations

from pathlib import PurePosixPath

from .._folders import HELPERS_PACKAGE
from ..defs._internal import Dialect
from ._banner import banner_text, with_banner
from ._layout import literal


def copies(dialect: Dialect) -> dict[str, str]:
    """Returns the files of the subpackage, by their names in the package."""
    files = {}
    for name, module in sorted(dialect.helper_modules.items()):
        path = PurePosixPath(HELPERS_PACKAGE, name)
        files[str(path)] = with_banner(name, module.text, banner_text([name]))
        for folder in path.parents[:-1]:
            text = '"""Copies of the modules that lie beside the definitions."""\n'
            init = with_banner("__init__.py", text, banner_text([]))
            files.setdefault(f"{folder}/__init__.py", init)
    return files


def path_literal(path: str) -> str:
    """Spells a dotted path. A leading dot stands for the subpackage, wherever it is."""
    if path.startswith("."):
        return f'f"{{__package__}}.{HELPERS_PACKAGE}{path}"'
    return literal(path)
