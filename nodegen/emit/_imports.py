"""Writes a generated module's imports from the names that its code uses."""

from __future__ import annotations

import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable

from ..defs._internal import (
    BASES_MODULE,
    QUALIFIED_HELPERS,
    RUNTIME_NAMES,
    Dialect,
    Use,
)
from ._expressions import ABI_MODULE, HELPERS_MODULE
from ._layout import WIDTH, Group, lay_out

_OWN_MODULES = ("_defs", "_enums", "_types")
_OWN_IMPORT = re.compile(r"from (?P<package>\.\S+) import (?P<module>\S+).*")
_ALIASED_MODULES = {ABI_MODULE: "abi", HELPERS_MODULE: "helpers"}


class Imports:
    def __init__(self, dialect: Dialect) -> None:
        self._statements = {
            **dialect.imports,
            **{u.dialect.qualifier: (_import_use(u),) for u in dialect.uses},
        }
        if dialect.previous is not None:
            name, home = dialect.previous.package, ".." if dialect.is_frozen else "."
            self._statements[name] = (f"from {home} import {name}",)
        if dialect.references:
            self._statements.setdefault("numpy", ("import numpy",))
        self._class_homes = {n.python_name: f".{n.module}" for n in dialect.nodes}
        # The module from which each name comes. A later entry hides an earlier one.
        self._homes = {enum.python_name: "._enums" for enum in dialect.enums}
        # Only a definition's methods name these without their module.
        self._homes |= dict.fromkeys(QUALIFIED_HELPERS, "nodegen.graph.helpers")
        for module, names in RUNTIME_NAMES.items():
            self._homes |= dict.fromkeys(names, module)
        self._homes |= {base.python_name: f".{BASES_MODULE}" for base in dialect.bases}
        self._homes |= self._class_homes
        self._homes |= dict.fromkeys(_OWN_MODULES, ".")
        self._homes |= dict.fromkeys(("Kind", "DIALECT"), "._defs")
        self._helper_modules = {
            name: match
            for name, statements in dialect.imports.items()
            if (match := _OWN_IMPORT.match(statements[0]))
        }
        self._node_modules = {f"{module}.py" for module in dialect.modules}

    def around(self, file: str, names: set[str]) -> tuple[str, str]:
        """The imports for the top of `file`, and those for its end.

        Node modules may name each other's classes in methods, so they import them last.
        """
        classes = names & self._class_homes.keys()
        if file in self._node_modules:
            last = re.sub(r"(?m)^from .*", r"\g<0>  # noqa: E402", self._block(classes))
            return self._above_classes(names - classes, set()), last
        if file == f"{BASES_MODULE}.py":
            return self._above_classes(names - classes, classes), ""
        return self._block(names), ""

    def _above_classes(self, names: set[str], only_typed: set[str]) -> str:
        """Spells the imports of a module that defines classes.

        The dialect's own modules may import those classes, so each is loaded at first use.
        """
        lazy = names & self._helper_modules.keys()
        if not (lazy or only_typed):
            return self._block(names)
        text = self._block((names - lazy) | ({ABI_MODULE} if lazy else set()))
        text += "\nfrom typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n"
        text += textwrap.indent(self._block(lazy | only_typed), "    ")
        if lazy:
            text += "else:\n"
        for name in sorted(lazy):
            path = "{package}.{module}".format_map(self._helper_modules[name])
            text += (
                f'    {name} = {ABI_MODULE}.LazyModule(globals(), "{name}", "{path}")\n'
            )
        return text

    def _block(self, names: Iterable[str]) -> str:
        by_module = defaultdict(list)
        statements: set[str] = set()
        for name in sorted(names):
            if name in self._statements:
                statements.update(self._statements[name])
            elif name in _ALIASED_MODULES:
                by_module["nodegen.graph"].append(f"{_ALIASED_MODULES[name]} as {name}")
            elif name in self._homes:
                by_module[self._homes[name]].append(name)
        statements.update(
            _from_import(module, names) for module, names in by_module.items()
        )
        sections: dict[int, str] = defaultdict(str)
        for statement in sorted(statements, key=lambda text: (text[0] == "f", text)):
            sections[_section(statement)] += f"{statement}\n"
        return "\n".join(sections[rank] for rank in sorted(sections))


def _section(statement: str) -> int:
    """The standard library comes first, then other packages, then this one."""
    root = statement.split()[1].partition(".")[0]
    if root in sys.stdlib_module_names:
        return 0
    if root:
        return 1
    return 2


def _import_use(use: Use) -> str:
    parent, _, name = use.package.rpartition(".")
    statement = f"import {name}"
    if parent:
        statement = f"from {parent} {statement}"
    if name != use.dialect.qualifier:
        statement += f" as {use.dialect.qualifier}"
    return statement


def _from_import(module: str, names: list[str]) -> str:
    one_line = f"from {module} import {', '.join(names)}"
    if len(one_line) <= WIDTH:
        return one_line
    return lay_out(Group(f"from {module} import (", list(names), is_tuple=True))
