"""Finds definitions, and gives their model together with the package built from it.

Only `package` and what reads it run users' code. A run with nothing to do needs this
module, so it imports little.
"""

from __future__ import annotations

import atexit
import importlib
import pickle
import shutil
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from importlib.machinery import PathFinder
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .._folders import real_path, shipped, shipped_dialect
from ..emit._internal import (
    Build,
    Job,
    cached_dialect,
    configured_jobs,
    generate,
    nearest_pyproject,
    owned_files,
    update,
)

if TYPE_CHECKING:
    import ast

    from ..defs._internal import Dialect, Node, Trials
    from ..graph import NodeDef, abi


def _location(package: str, folders: list[str]) -> Path | None:
    """Finds a package without importing those around it. `folders` are searched last."""
    top, *inner = package.split(".")
    importlib.invalidate_caches()
    spec = find_spec(top)
    if spec is None or spec.origin is None:
        spec = PathFinder.find_spec(top, [*sys.path, *folders]) or spec
    for name in inner:
        places = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(name, list(places or ()))
    if spec is None or spec.origin is None:
        return None
    return real_path(Path(spec.origin).parent)


def _root_of(out: Path) -> Path:
    """Returns the folder from which the package in `out` is imported."""
    root = real_path(out).parent
    while (root / "__init__.py").exists():
        root = root.parent
    return root


def _is_up_to_date(job: Job) -> bool:
    build = Build(job)
    build.prepare()
    return not build.finish(check=True)


class Library:
    """A dialect and those that it uses. Each is loaded and built when it is first needed.

    What the definitions import may lie in `folders`: here, beside them, or beside their
    package in the project.
    """

    def __init__(self, defs: Path, job: Job | None = None) -> None:
        self.defs, self.job = defs, job
        places = [Path(), real_path(defs).parent, *([_root_of(job.out)] if job else [])]
        self.folders = [str(real_path(place)) for place in places]
        self._package_name = ""
        self._scratch: Path | None = None
        self._own_files: set[str] = set()

    def __getstate__(self) -> dict[str, Any]:
        """Gives a worker this very model, whatever has become of its files."""
        state = vars(self).copy()
        for name in ("dialect", "_owners", "package"):
            state.pop(name, None)
        # A long chain in a pattern may be too deep to pickle.
        with suppress(RecursionError):
            state["_pickled"] = pickle.dumps(self.dialect)
        return state

    @cached_property
    def dialect(self) -> Dialect:
        """The model. Raises DefinitionError."""
        pickled = vars(self).pop("_pickled", None)
        return pickle.loads(pickled) if pickled else cached_dialect(self.defs)

    @property
    def is_loaded(self) -> bool:
        """Whether the definitions have been read."""
        return "dialect" in vars(self)

    def dialects(self) -> list[tuple[Dialect, str]]:
        """Returns the dialect, its previous version, and those that they use at any remove.

        Each comes with its package, which for the first two is relative.
        """
        found = [(self.dialect, ".")]
        if previous := self.dialect.previous:
            found.append((previous.dialect, f".{previous.package}"))
        for dialect, _ in found:
            found += [(use.dialect, use.package) for use in dialect.uses]
        return found

    @cached_property
    def _owners(self) -> dict[int, tuple[Dialect, str]]:
        # By identity, since two dialects' nodes of one name are equal.
        return {id(node): pair for pair in self.dialects() for node in pair[0].nodes}

    def _scratch_folder(self) -> Path:
        """Returns a folder for packages, which lasts as long as the process."""
        if self._scratch is None:
            self._scratch = real_path(Path(tempfile.mkdtemp(prefix="nodegen_test_")))
            atexit.register(shutil.rmtree, self._scratch, ignore_errors=True)
            self.folders.append(str(self._scratch))
        return self._scratch

    def _provide_used(self, dialect: Dialect) -> None:
        """Builds the used dialects that cannot be imported as they are."""
        if dialect.previous is not None:
            self._provide_used(dialect.previous.dialect)
        for use in dialect.uses:
            self._provide_used(use.dialect)
            if _location(use.package, self.folders) is None:
                out = self._scratch_folder().joinpath(*use.package.split("."))
                update(out, generate(use.dialect, Job(use.folder, out)))

    def _built(self) -> str:
        """Returns the package's name: the project's own if that is up to date, since helpers may import it."""
        defs, job = real_path(self.defs), self.job
        if defs.parent == real_path(shipped("node_defs")):
            return f"nodegen_ops.{defs.name}"
        self._provide_used(self.dialect)
        if job:
            out = real_path(job.out)
            name = ".".join(out.relative_to(_root_of(out)).parts)
            if _location(name, self.folders) == out and _is_up_to_date(job):
                self._own_files = set(map(str, owned_files(out)))
                return name
        scratch = self._scratch_folder()
        job = (job or Job(self.defs, scratch))._replace(out=scratch / scratch.name)
        update(job.out, generate(self.dialect, job))
        return scratch.name

    def build(self) -> None:
        """Makes the package, unless that is done."""
        self._package_name = self._package_name or self._built()

    def is_generated(self, path: str) -> bool:
        """Whether a file follows from the definitions as they were loaded."""
        if self._scratch and self._scratch.name in path:
            return True
        return path in self._own_files

    @cached_property
    def package(self) -> ModuleType:
        """The generated package. Importing it runs the definitions' own imports."""
        self.build()
        sys.path += [folder for folder in self.folders if folder not in sys.path]
        importlib.invalidate_caches()
        return importlib.import_module(self._package_name)

    def owner(self, node: Node) -> Dialect:
        """Returns the dialect that defines the node."""
        return self._owners[id(node)][0]

    def _generated(self, package: str) -> abi.Dialect:
        from ..graph._internal import find_dialects

        module = importlib.import_module(package, self.package.__name__)
        return find_dialects([module], installed=False)[0]

    def compiled(self, name: str) -> abi.Rule:
        """Returns a rule or a migration of the generated package."""
        own = self._generated(".")
        migrations = [*own.migrations.up, *own.migrations.down] if own.history else []
        return next(rule for rule in (*own.rules, *migrations) if rule.name == name)

    def definition(self, node: Node) -> NodeDef:
        """Returns the node's definition in its generated package."""
        return self._generated(self._owners[id(node)][1]).by_name[node.name]

    def definitions(self) -> list[NodeDef]:
        """Returns the definitions of the dialect's own nodes."""
        table = self._generated(".").by_name
        return [table[node.name] for node in self.dialect.nodes]

    def trials(self, node: Node) -> Trials:
        """Returns the node's examples and tolerance. A Grad node has none."""
        from ..defs._internal import Trials

        return self.owner(node).trials.get(node.name, Trials())

    def notation(self, node: Node) -> list[ast.expr]:
        """Returns the expressions of the node's expansion and derivatives."""
        rewrites, name = self.owner(node).rewrites, (node.grad_of or node).name
        bodies = [d.body for d in rewrites.derivatives.get(name, ())]
        bodies.append(rewrites.expansions.get(name))
        return [tree for body in bodies if body for tree in body.expressions()]

    def opsets(self, nodes: Iterable[Node]) -> dict[str, int]:
        """Returns the versions nearest the defaults that have the nodes, and what they build."""
        from .._rewrite import default_version
        from ..defs._internal import callees_in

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
