"""What nodegen's other packages may use of the runtime, beyond its public names.

They never assign to a private attribute of a graph's objects. Where a property would
cost too much, they may read `_extra` (None for a plain node), `_function`, `_inputs`,
`_label`, `_members`, `_name`, `_results`, `_type` and `_uses`.
"""

from .._wording import printable
from ._analysis._equality import node_key
from ._analysis._order import (
    cycle_text,
    depth_first,
    required_order,
    write_order,
)
from ._analysis._regions import Region, Regions, aliased, views_of
from ._analysis._verify import elem_kind_problems, operand_problems, raise_any
from ._analysis._writes import WriteOrder, may_write, written_values
from ._copying._clone import clone_function, clone_module, clone_node, copy_nodes
from ._copying._hook import cut, save_values
from ._generated._grad import with_members_of
from ._generated._literal import Literal, literal
from ._generated._rules import Rule, results_of
from ._generated._wire import FieldReader, Importer, exported_fields
from ._inference._claims import (
    copy_type,
    declare,
    has_claim,
    is_changed,
    is_given,
    set_provider,
    state,
    stated_type,
    substitute,
    substitute_equal,
    take_as_loaded,
)
from ._inference._content import held_content
from ._inference._derive import derive_all
from ._inference._distrust import declared_types_ignored
from ._inference._in_a_run import as_in_a_run, with_open_sizes
from ._inference._keeping import drop_claim, forget_edits, give_type, keep_type
from ._inference._provider import provider_for
from ._inference._written import is_written
from ._ir._access import (
    add_constant,
    add_input,
    add_output,
    check_addable,
    claim,
    default_name,
    enclosing,
    erase_constant,
    home,
    is_claimed,
    is_listed,
    local_storage,
    metadata_of,
    noted_names,
    operations,
    order_outputs,
    outputs_by_name,
    payload_of,
    relist,
    residue,
    rewire,
    set_default,
    set_residue,
    storage_by_name,
    stored_attributes,
    type_rules,
    written_inputs,
)
from ._ir._bodies import captures, functions_in, operands, read_outside
from ._ir._construct import ABSENT, append_result, rule_type, set_member
from ._ir._inlined import Inlined, noting_inlined
from ._ir._layout import (
    FieldValue,
    field_inputs,
    field_results,
    input_field_at,
    input_lengths,
    items,
    map_items,
    member_value,
    result_field_at,
    result_lengths,
)
from ._ir._ledger import Facts, stated_types
from ._ir._lookup import values_by_name
from ._ir._module import function_of
from ._ir._names import unique_name
from ._ir._shell import ValueMap
from ._ir._undefined import UndefinedAttribute, undefined_attributes, unknown_meaning
from ._ir._value import checked_value, move_uses, types_differ, use_slots
from ._printing._dot import excerpt_dot, to_dot, to_svg
from ._printing._excerpt import Excerpt
from ._printing._labels import kind_text, name_text, reference_text, value_text
from ._printing._listing import excerpt_text
from ._printing._numbers import numbers_text
from ._schema._definition import ValueDef
from ._schema._dialect import Derivative, Dialect
from ._schema._members import UserType, plain_key, resolve, shortest_float32
from ._schema._registry import find_dialects
from ._typesystem._aliases import Aliases
from ._typesystem._contents import MOST_ELEMENTS, as_content
from ._typesystem._dims import (
    NAMELESS,
    broadcast_dim,
    compute,
    exceeds,
    fold_dim,
    names_in,
    substituted,
)
from ._typesystem._errors import suggestion
from ._typesystem._merge import merged
from ._typesystem._partial import NotKnown, Ratio, Symbol, is_at_least, is_multiple
from ._typesystem._payload import (
    CHUNK,
    Array,
    DType,
    NumberPayload,
    Payload,
    as_payload,
    byte_size,
    dtype_of,
    elem_kind_of,
    is_heavy,
)
from ._typesystem._types import UNKNOWN, Dim, Size, dims_agree, types_agree

__all__ = [
    "ABSENT",
    "CHUNK",
    "MOST_ELEMENTS",
    "NAMELESS",
    "UNKNOWN",
    "Aliases",
    "Array",
    "DType",
    "Derivative",
    "Dialect",
    "Dim",
    "Excerpt",
    "Facts",
    "FieldReader",
    "FieldValue",
    "Importer",
    "Inlined",
    "Literal",
    "NotKnown",
    "NumberPayload",
    "Payload",
    "Ratio",
    "Region",
    "Regions",
    "Rule",
    "Size",
    "Symbol",
    "UndefinedAttribute",
    "UserType",
    "ValueDef",
    "ValueMap",
    "WriteOrder",
    "add_constant",
    "add_input",
    "add_output",
    "aliased",
    "append_result",
    "as_content",
    "as_in_a_run",
    "as_payload",
    "broadcast_dim",
    "byte_size",
    "captures",
    "check_addable",
    "checked_value",
    "claim",
    "clone_function",
    "clone_module",
    "clone_node",
    "compute",
    "copy_nodes",
    "copy_type",
    "cut",
    "cycle_text",
    "declare",
    "declared_types_ignored",
    "default_name",
    "depth_first",
    "derive_all",
    "dims_agree",
    "drop_claim",
    "dtype_of",
    "elem_kind_of",
    "elem_kind_problems",
    "enclosing",
    "erase_constant",
    "exceeds",
    "excerpt_dot",
    "excerpt_text",
    "exported_fields",
    "field_inputs",
    "field_results",
    "find_dialects",
    "fold_dim",
    "forget_edits",
    "function_of",
    "functions_in",
    "give_type",
    "has_claim",
    "held_content",
    "home",
    "input_field_at",
    "input_lengths",
    "is_at_least",
    "is_changed",
    "is_claimed",
    "is_given",
    "is_heavy",
    "is_listed",
    "is_multiple",
    "is_written",
    "items",
    "keep_type",
    "kind_text",
    "literal",
    "local_storage",
    "map_items",
    "may_write",
    "member_value",
    "merged",
    "metadata_of",
    "move_uses",
    "name_text",
    "names_in",
    "node_key",
    "noted_names",
    "noting_inlined",
    "numbers_text",
    "operand_problems",
    "operands",
    "operations",
    "order_outputs",
    "outputs_by_name",
    "payload_of",
    "plain_key",
    "printable",
    "provider_for",
    "raise_any",
    "read_outside",
    "reference_text",
    "relist",
    "required_order",
    "residue",
    "resolve",
    "result_field_at",
    "result_lengths",
    "results_of",
    "rewire",
    "rule_type",
    "save_values",
    "set_default",
    "set_member",
    "set_provider",
    "set_residue",
    "shortest_float32",
    "state",
    "stated_type",
    "stated_types",
    "storage_by_name",
    "stored_attributes",
    "substitute",
    "substitute_equal",
    "substituted",
    "suggestion",
    "take_as_loaded",
    "to_dot",
    "to_svg",
    "type_rules",
    "types_agree",
    "types_differ",
    "undefined_attributes",
    "unique_name",
    "unknown_meaning",
    "use_slots",
    "value_text",
    "values_by_name",
    "views_of",
    "with_members_of",
    "with_open_sizes",
    "write_order",
    "written_inputs",
    "written_values",
]
