"""What the generator and the runtime must agree on. It uses the standard library alone."""

from ._annotations import NO_ANNOTATIONS, Annotations
from ._elem_kinds import ElemKind, is_real, storage_kind
from ._flags import FLAGS, Flags
from ._member_types import MEMBER_ROWS, MemberRow, MemberType
from ._opsets import DEFAULT_OPSETS
from ._plain_data import (
    BOOLS,
    as_sequence,
    instance_of,
    is_bool,
    mismatch,
    parse_bool,
    parse_float,
    parse_int,
    parse_number,
)

__all__ = [
    "BOOLS",
    "DEFAULT_OPSETS",
    "FLAGS",
    "FORMAT_VERSION",
    "MEMBER_ROWS",
    "NO_ANNOTATIONS",
    "Annotations",
    "ElemKind",
    "Flags",
    "MemberRow",
    "MemberType",
    "as_sequence",
    "instance_of",
    "is_bool",
    "is_real",
    "mismatch",
    "parse_bool",
    "parse_float",
    "parse_int",
    "parse_number",
    "storage_kind",
]

FORMAT_VERSION = 1
"""The version of the format of generated packages. The runtime refuses others."""
