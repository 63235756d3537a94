"""Names from the runtime, which the generator must know without importing it.

Tests hold each list to the runtime.
"""

from __future__ import annotations


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


ELEM_KINDS = _words("""
    bool string float16 bfloat16 float32 float64 float8_e4m3fn float8_e4m3fnuz
    float8_e5m2 float8_e5m2fnuz float8_e8m0fnu float6_e2m3fn float6_e3m2fn
    float4_e2m1fn float4_e2m1fn_x2 complex32 complex64 complex128
    int1 int2 int3 int4 int5 int6 int7 int8 int16 int32 int64
    uint1 uint2 uint3 uint4 uint5 uint6 uint7 uint8 uint16 uint32 uint64
    bits1x8 bits2x4 bits4x2 bits8 bits16 qint8 qint16 qint32 qint64 quint8 quint4x2
    quint2x4 uint8_fused uint8_fused_fp16 uint4_fused uint4_fused_fp16
    """)

ROLES = ("constant", "cast_like")

HELPERS = _words("""
    ElemKind broadcast constant_value is_constant literal matmul max_dim_other_than_batch
    tensor uniform_value unknown with_dims
    """)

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
