"""Names from the runtime, which the generator must know without importing it.

Tests hold the lists of names to the runtime.
"""

from __future__ import annotations

from ..._spec import ElemKind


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
