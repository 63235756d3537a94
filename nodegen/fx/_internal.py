"""What nodegen's other packages may use of this one, beyond its public names.

Importing this needs PyTorch, and says so if it is missing. The parts that handle whole
programs are imported on first use, since they bring in PyTorch's tracing machinery.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._optional import require_torch

require_torch()

from ._schema import Argument, Return, find_target, is_operator, schema_of  # noqa: E402
from ._tensors import to_numpy  # noqa: E402

_LAZY = {
    "AtenProvider": "._provider",
    "Holder": "._provider",
    "ProgramResidue": "._signature",
    "argument_lists": "._write._arguments",
    "save_program": "._write._save",
    "target_of": "._write._call",
}

if TYPE_CHECKING:
    from ._provider import AtenProvider, Holder
    from ._signature import ProgramResidue
    from ._write._arguments import argument_lists
    from ._write._call import target_of
    from ._write._save import save_program
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LAZY[name], __package__), name)


__all__ = [
    "Argument",
    "AtenProvider",
    "Holder",
    "ProgramResidue",
    "Return",
    "argument_lists",
    "find_target",
    "is_operator",
    "save_program",
    "schema_of",
    "target_of",
    "to_numpy",
]
