"""What nodegen's other packages may use of this one, beyond its public names.

Importing this needs PyTorch, and says so if it is missing. The parts that handle whole
programs are imported on first use, since they bring in PyTorch's tracing machinery.
"""

# ruff: noqa: E402

from importlib import import_module
from typing import TYPE_CHECKING

from ._optional import require_torch

require_torch()

from ._api import register_dialects
from ._binding import (
    REGISTERED,
    Binding,
    bind,
    is_typed,
    is_written_input,
    may_draw,
    member_from,
    names_in,
    namespace_of,
    operator_name,
    own_results,
)
from ._opsets import allow_expansion, expanded
from ._residue import held_as
from ._schema import Argument, Return, find_target, is_operator, schema_of
from ._tensors import DTYPES, KINDS, to_numpy, to_tensor

_LAZY = {
    "AtenProvider": "._provider",
    "Guards": "._guards",
    "Holder": "._provider",
    "ProgramResidue": "._signature",
    "Stretch": "._write._stretch",
    "argument_lists": "._write._arguments",
    "call_with_bodies": "._write._stretch",
    "is_program_input": "._write._arguments",
    "private_state": "._write._state",
    "save_program": "._write._save",
    "target_of": "._write._call",
}

if TYPE_CHECKING:
    from ._guards import Guards
    from ._provider import AtenProvider, Holder
    from ._signature import ProgramResidue
    from ._write._arguments import argument_lists, is_program_input
    from ._write._call import target_of
    from ._write._save import save_program
    from ._write._state import private_state
    from ._write._stretch import Stretch, call_with_bodies
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LAZY[name], __package__), name)


__all__ = [
    "DTYPES",
    "KINDS",
    "REGISTERED",
    "Argument",
    "AtenProvider",
    "Binding",
    "Guards",
    "Holder",
    "ProgramResidue",
    "Return",
    "Stretch",
    "allow_expansion",
    "argument_lists",
    "bind",
    "call_with_bodies",
    "expanded",
    "find_target",
    "held_as",
    "is_operator",
    "is_program_input",
    "is_typed",
    "is_written_input",
    "may_draw",
    "member_from",
    "names_in",
    "namespace_of",
    "operator_name",
    "own_results",
    "private_state",
    "register_dialects",
    "save_program",
    "schema_of",
    "target_of",
    "to_numpy",
    "to_tensor",
]
