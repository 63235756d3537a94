"""Finds definitions, and gives their model together with the package built from it."""

from __future__ import annotations

import ast
import atexit
import importlib
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from types import ModuleType

from .._folders import real_path, shipped, shipped_dialect
from .._rewrite import default_version
from ..defs._internal import Dialect, Node, Trials, callees_in
from ..emit._internal import (
    Build,
    Job,
    cached_dialect,
    configured_jobs,
    generate,
    nearest_pyproject,
    update,
)
from ..graph import NodeDef
from ..graph._internal import find_dialects


def _search_in(folder: Path) -> None:
    if str(real_path(folder)) not in sys.path:
        sys.path.append(str(real_path(folder)))
    importlib.invalidate_caches()


def _scratch() -> Path:
    """Makes a folder on the import path, which lasts as long as the process."""
    folder = Path(tempfile.mkdtemp(prefix="nodegen_test_"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    _search_in(folder)
    return folder


def _location(package: str) -> Path | None:
    try:
        spec = find_spec(package)
    except ImportError:
        return None
    if spec is None or spec.origin is None:
        return None
    return real_path(Path(spec.origin).parent)


def _import_path(out: Path) -> str | None:
    """Returns the name by which the package in `out` is imported, once its root is searched."""
    out = real_path(out)
    root = out.parent
    while (root / "__init__.py").exists():
        root = root.parent
    _search_in(root)
    name = ".".join(out.relative_to(root).parts)
    return name if _location(name) == out else None


def _is_up_to_date(job: Job) -> bool:
    build = Build(job)
    build.prepare()
    return not build.finish(check=True)


def _build(dialect: Dialect, job: Job) -> None:
    update(job.out, generate(dialect, job))
    importlib.invalidate_caches()


def _provide_used(dialect: Dialect) -> None:
    """Builds the used dialects that cannot be imported as they are."""
    for use in dialect.uses:
        _provide_used(use.dialect)
        if _location(use.package) is None:
            out = _scratch().joinpath(*use.package.split("."))
            _build(use.dialect, Job(use.folder, out))


class Library:
    """A dialect and those that it uses. Its package is built when it is first needed."""

    def __init__(self, defs: Path, job: Job | None = None) -> None:
        self.dialect = cached_dialect(defs)
        self._defs, self._job = defs, job
        # By identity, since two dialects' nodes of one name are equal.
        self._owners = dict(self._nodes(self.dialect, None))

    def _nodes(
        self, dialect: Dialect, package: str | None
    ) -> Iterator[tuple[int, tuple[Dialect, str | None]]]:
        for use in dialect.uses:
            yield from self._nodes(use.dialect, use.package)
        yield from ((id(node), (dialect, package)) for node in dialect.nodes)

    @cached_property
    def package_name(self) -> str:
        """The package's name: the project's own if that is up to date, since helpers may import it."""
        defs = real_path(self._defs)
        if defs.parent == real_path(shipped("node_defs")):
            return f"nodegen_ops.{defs.name}"
        # What the definitions import may lie here, or beside them.
        _search_in(Path())
        _search_in(defs.parent)
        name = _import_path(self._job.out) if self._job else None
        _provide_used(self.dialect)
        if self._job and name and _is_up_to_date(self._job):
            return name
        scratch = _scratch()
        job = self._job or Job(self._defs, scratch)
        _build(self.dialect, job._replace(out=scratch / scratch.name))
        return scratch.name

    @property
    def package(self) -> ModuleType:
        """The generated package. Importing it runs the definitions' own imports."""
        return importlib.import_module(self.package_name)

    def owner(self, node: Node) -> Dialect:
        """Returns the dialect that defines the node."""
        return self._owners[id(node)][0]

    def definition(self, node: Node) -> NodeDef:
        """Returns the node's definition in its generated package."""
        own = self.package
        dialect = find_dialects([self._owners[id(node)][1] or own], installed=False)[0]
        return dialect.by_name[node.name]

    def trials(self, node: Node) -> Trials:
        """Returns the node's examples and tolerance. A Grad node has none."""
        return self.owner(node).trials.get(node.name, Trials())

    def notation(self, node: Node) -> list[ast.expr]:
        """Returns the expressions of the node's expansion and derivatives."""
        rewrites, name = self.owner(node).rewrites, (node.grad_of or node).name
        bodies = [d.body for d in rewrites.derivatives.get(name, ())]
        bodies.append(rewrites.expansions.get(name))
        return [tree for body in bodies if body for tree in body.expressions()]

    def opsets(self, nodes: Iterable[Node]) -> dict[str, int]:
        """Returns the versions nearest the defaults that have the nodes, and what they build."""
        needed = list(nodes)
        for node in needed:
            for callee in callees_in(*self.notation(node)):
                if not any(callee.node is other for other in needed):
                    needed.append(callee.node)
        opsets: dict[str, int] = {}
        # The nodes that were asked for come last, so that they have the last word.
        for node in reversed(needed):
            usual = default_version(node.domain, self.definition(node).dialect)
            version = max(opsets.get(node.domain, usual), node.since or 1)
            if node.until is not None:
                version = min(version, node.until - 1)
            if version != usual or node.domain in opsets:
                opsets[node.domain] = version
        return opsets


def _job_for(defs: Path) -> Job | None:
    """Returns how the project builds these definitions, if it does."""
    try:
        jobs = configured_jobs(nearest_pyproject(defs))
    except ValueError:
        return None
    return next((job for job in jobs if real_path(job.defs) == real_path(defs)), None)


def libraries(defs: str | PathLike[str] | None) -> list[Library]:
    """Finds the dialects of a folder, a file or a shipped dialect's name, or else of the project."""
    if defs is None:
        jobs = configured_jobs(nearest_pyproject(Path()))
        return [Library(job.defs, job) for job in jobs]
    if folder := shipped_dialect(defs):
        return [Library(folder)]
    return [Library(Path(defs), _job_for(Path(defs)))]
