"""Where the names in a pickle of format 1 are now.

A pickle names a class by its module, and pickle imports that module itself. So each old
module is registered under its old name, and looks its contents up when it is asked.
"""

from __future__ import annotations

import sys
from importlib import import_module
from types import ModuleType

_MOVED = {
    "nodegen.graph._elem_kind": "nodegen._spec",
}


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(import_module(_MOVED[self.__name__]), name)


def register_old_modules() -> None:
    """Makes the old names importable."""
    for name in _MOVED:
        sys.modules.setdefault(name, _OldModule(name))
