"""The names that generated code takes from the runtime, and how wire names become Python's.

The generator may not import the runtime, so tests hold these lists to it.
"""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Callable, Container
from functools import cache

from .._spec import ElemKind

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])")


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


ELEM_KINDS = tuple(kind.value for kind in ElemKind)

ROLES = ("constant", "cast_like")

HELPERS = _words("""
    ElemKind broadcast constant_value is_constant literal matmul max_dim_other_than_batch
    tensor uniform_value unknown with_dims
    """)

# Definitions may already use these names for things of their own, so they are not among
# the runtime's names below. Every new helper belongs here.
QUALIFIED_HELPERS = ("inline_body", "shape_value")

ALL_HELPERS = (*HELPERS, *QUALIFIED_HELPERS)

HELPER_SIGNATURES: dict[str | None, Callable[..., None]] = {
    "broadcast": lambda first, *others: None,
    "constant_value": lambda value: None,
    "inline_body": lambda body, args: None,
    "is_constant": lambda value: None,
    "literal": lambda data, like=None: None,
    "matmul": lambda lhs, rhs: None,
    "max_dim_other_than_batch": lambda dims: None,
    "shape_value": lambda value: None,
    "tensor": lambda elem_kind, dims=None, scale=None, offset=None: None,
    "uniform_value": lambda constant: None,
    "unknown": lambda: None,
    "with_dims": lambda like, dims: None,
}

VALUE_ATTRIBUTES = _words("""
    dims elem_kind has_one_use index name node num_uses offset output_name
    replace_all_uses_with scale set_type set_type_unsafe type
    type_unsafe_replace_all_uses_with uses
    """)
TYPE_ATTRIBUTES = _words("dims elem_kind element key offset rank scale strides")

# What generated code and a definition's methods may name, by its module.
RUNTIME_NAMES = {
    "collections.abc": _words("Iterable Iterator Mapping Sequence"),
    "enum": _words("IntEnum StrEnum"),
    "itertools": _words("permutations"),
    "types": _words("MappingProxyType"),
    "typing": _words("Any Final TypeAlias"),
    "nodegen.graph": _words("""
        Constant Function GraphError GraphGradMapper InputDef MemberDef Module Node
        NodeDef NodeValue Operand Placeholder Reader ResultDef TensorType Type Writer
        helpers
        """),
    "nodegen.graph.abi": _words("""
        Array Conditions DeclaredDef Dialect Field ReadOnly Table UserType add_grad_node
        input_field known member_field optional_input_field optional_result_field
        result_field sparse_input_field sparse_result_field stored_member
        variadic_input_field variadic_result_field
        Attempt DerivativeTable Matches Rule has_default holds is_literal member_is
        results_of value_of
        """),
    "nodegen.graph.helpers": HELPERS,
}

ALL_RUNTIME_NAMES = frozenset(n for names in RUNTIME_NAMES.values() for n in names)

# Frozen: adding a name here would rename a field in users' classes. Whatever a later
# release adds to Node, or names in a class body, must start with an underscore.
RESERVED_FIELDS = frozenset(_words("""
    name kind definition function inputs results input_name result_name set_input
    users bodies predicate metadata clone is_equal structural_hash verify visit
    is_overwritten_input has_side_effects is_data_parallel is_canonical
    get_grad has_fused_activation add_extra_result self
    bool bytes complex float int property str tuple
    input_field member_field optional_input_field optional_result_field result_field
    sparse_input_field sparse_result_field variadic_input_field variadic_result_field
    """))

# Exported by every generated package.
PACKAGE_NAMES = ("Kind", "NODE_DEFS", "RULES", "Visitor")


def _parts(name: str) -> list[str]:
    """The runs of letters and digits, in the form to which Python folds them."""
    folded = unicodedata.normalize("NFKC", name)
    if not folded.isascii():
        folded = "".join(c if f"a{c}".isidentifier() else "_" for c in folded)
    return re.findall(r"[^\x00-/:-@\[-`{-\x7f]+", folded)


def _identifier(name: str, prefix: str) -> str:
    name = unicodedata.normalize("NFKC", name)
    if name and not name.isidentifier():
        return prefix + name
    return name


def _avoid(name: str, reserved: Container[str]) -> str:
    if keyword.iskeyword(name) or name in reserved:
        return f"{name}_"
    return name


@cache
def snake_case(name: str) -> str:
    words = "_".join(_parts(name.replace("NaN", "Nan")))
    return _identifier(_WORD_BREAK.sub("_", words).lower(), "n")


def upper_snake_case(name: str) -> str:
    return _identifier(snake_case(name).upper(), "N")


def camel_case(name: str) -> str:
    return _identifier("".join(p[0].upper() + p[1:] for p in _parts(name)), "N")


def field_name(name: str) -> str:
    return _avoid(snake_case(name), RESERVED_FIELDS)


def enum_name(name: str) -> str:
    return _avoid(camel_case(name), PACKAGE_NAMES)


def module_name(source_name: str) -> str:
    """The module for a file's nodes. Files that agree in it share the module."""
    stem = "_".join(_parts(source_name.rpartition(".")[0])).lower()
    return _avoid(_identifier(stem, "n") or "nodes", ("annotations",))


def is_identifier(name: str) -> bool:
    is_folded = unicodedata.normalize("NFKC", name) == name
    return name.isidentifier() and is_folded and not keyword.iskeyword(name)


def is_dotted_path(path: object) -> bool:
    return isinstance(path, str) and all(map(is_identifier, path.split(".")))
