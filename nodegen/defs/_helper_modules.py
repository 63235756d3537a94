"""Finds a dialect's own Python: the modules that paths with a leading dot name.

They are parsed, to follow their imports of each other, but never run.
"""

from __future__ import annotations

import ast
import re
import warnings
from importlib.util import decode_source
from pathlib import Path

from .._folders import real_path
from ._model_dialect import HelperModule
from ._source import Position, Report, Source, did_you_mean, fail, read_source
from ._trees import walk

_ENCODING_COMMENT = re.compile(r"\A((?:.*\n)??[ \t\f]*#.*?coding[:=][ \t]*)[-\w.]+")


def _dialect_folder(source: Source) -> Path:
    """Returns the top folder of the definitions, or the folder of a Builder's script."""
    return Path(source.path).parents[source.name.count("/")]


def _parse(source: Source) -> tuple[str, ast.Module]:
    """Returns the text, fit to be written in UTF-8, and its tree."""
    try:
        text = decode_source(source.content or b"")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
            compile(tree, source.path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, LookupError, RecursionError) as error:
        line = getattr(error, "lineno", None) or 1
        column = max(getattr(error, "offset", None) or 1, 1)
        message = f"invalid Python: {getattr(error, 'msg', error)}"
        raise fail(Position(source, line, column), message) from None
    return _ENCODING_COMMENT.sub(r"\1utf-8", text), tree


class HelperFinder:
    """Gathers the modules that definitions name, and the siblings that those import."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self.found: dict[str, HelperModule] = {}
        self.absent: set[Path] = set()

    def _file_of(self, folder: Path, parts: list[str]) -> str | None:
        """Returns the name of a module's file, relative to `folder`."""
        stem = "/".join(parts)
        for name in (f"{stem}/__init__.py", f"{stem}.py"):
            if (folder / name).is_file():
                return name
            self.absent.add(folder / name)
        return None

    def add_module(self, path: str, at: Position) -> None:
        """Adds the module at a path such as `.conv`."""
        self._require(_dialect_folder(at.source), path[1:].split("."), at)

    def add_object(self, path: str, at: Position) -> None:
        """Adds the module that holds the object at a path such as `.conv.Provider`."""
        folder, parts = _dialect_folder(at.source), path[1:].split(".")
        if len(parts) == 1:
            self._report.error(at, f"'{path}' lacks its module: .module{path}")
            return
        module = parts[:-1]
        while len(module) > 1 and self._file_of(folder, module) is None:
            module.pop()
        self._require(folder, module, at)

    def _require(self, folder: Path, parts: list[str], at: Position) -> None:
        if name := self._file_of(folder, parts):
            self._add(folder, name, at)
            return
        missing = folder.joinpath(*parts).with_suffix(".py")
        siblings = [path.stem for path in missing.parent.glob("*.py")]
        hint = did_you_mean(missing.stem, siblings)
        self._report.error(at, f"there is no module {missing}{hint}")

    def _add(self, folder: Path, name: str, at: Position) -> None:
        if name in self.found:
            first = self.found[name].source.path
            if real_path(Path(first)) != real_path(folder / name):
                self._report.error(
                    at, f"{folder / name} and {first} would be one module; rename one"
                )
            return
        packages = name.split("/")[:-1]
        with self._report.collecting():
            source = read_source(folder / name, name)
            text, tree = _parse(source)
            self.found[name] = HelperModule(source, text)
            for depth in range(1, len(packages) + 1):
                init = "/".join([*packages[:depth], "__init__.py"])
                if (folder / init).is_file():
                    self._add(folder, init, at)
                else:
                    self.absent.add(folder / init)
            for part in walk([tree]):
                if isinstance(part, ast.ImportFrom) and part.level:
                    place = Position(source, part.lineno, part.col_offset + 1)
                    self._follow(folder, packages, part, place)

    def _follow(
        self, folder: Path, packages: list[str], statement: ast.ImportFrom, at: Position
    ) -> None:
        """Adds what a relative import names, unless it leads up to the classes."""
        depth = len(packages) + 1 - statement.level
        if depth < 0:
            return
        module = packages[:depth]
        if statement.module:
            module += statement.module.split(".")
        is_folder = not module or (
            folder.joinpath(*module).is_dir() and self._file_of(folder, module) is None
        )
        if not is_folder:
            self._require(folder, module, at)
        for alias in statement.names:
            submodule = [*module, alias.name]
            if is_folder or self._file_of(folder, submodule):
                self._require(folder, submodule, at)
