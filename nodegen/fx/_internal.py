"""What nodegen's other packages may use of this one, beyond its public names.

Importing this needs PyTorch, and says so if it is missing.
"""

# ruff: noqa: E402

from ._api import register_dialects, require_torch

require_torch()

from ._binding import (
    REGISTERED,
    Binding,
    bind,
    is_typed,
    is_written_input,
    may_draw,
    member_from,
    names_read_by,
    namespace_of,
    operator_name,
    own_results,
)
from ._calls import allow_expansion, expanded, target_of
from ._guards import Guards
from ._residue import held_as
from ._running import Segment, argument_lists, call_with_bodies, is_program_input
from ._schema import Argument, Return, find_target, is_operator, schema_of
from ._signature import ProgramResidue
from ._tensors import DTYPES, KINDS, evaluate_dim, to_numpy, to_tensor
from ._write_graph import private_state
from ._write_program import save_program

__all__ = [
    "DTYPES",
    "KINDS",
    "REGISTERED",
    "Argument",
    "Binding",
    "Guards",
    "ProgramResidue",
    "Return",
    "Segment",
    "allow_expansion",
    "argument_lists",
    "bind",
    "call_with_bodies",
    "evaluate_dim",
    "expanded",
    "find_target",
    "held_as",
    "is_operator",
    "is_program_input",
    "is_typed",
    "is_written_input",
    "may_draw",
    "member_from",
    "names_read_by",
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
