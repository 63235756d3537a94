"""What nodegen's other packages may use of the runtime, beyond its public names.

They never assign to a private attribute of a graph's objects. Where a property would
cost too much, they may read `_extra` (None for a plain node), `_function`, `_inputs`,
`_label`, `_members`, `_name`, `_results` and `_uses`.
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
from ._inference._access import (
    adds_to_definition,
    declare,
    declared_type,
    forget_declared,
    has_changed,
    has_type_expressions,
    held_content,
    is_declared,
    is_edited,
    keep_type,
    mark_edited,
    mark_for_saving,
    set_provider,
    substitute,
    take_as_loaded,
    trust_parameters,
    type_to_declare,
)
from ._inference._dependencies import is_written
from ._inference._derive import record_of
from ._inference._evaluate import as_in_a_run, shared_facts, with_open_sizes
from ._inference._provider import provider_for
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
from ._ir._ledger import Facts
from ._ir._lookup import values_by_name
from ._ir._module import function_of
from ._ir._names import unique_name
from ._ir._shell import ValueMap
from ._ir._undefined import UndefinedAttribute, undefined_attributes, unknown_meaning
from ._ir._value import checked_value, move_uses, use_slots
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
from ._typesystem._partial import (
    NotKnown,
    Ratio,
    Symbol,
    is_at_least,
    is_multiple,
    is_zero_with,
    require_positive,
)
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
    "adds_to_definition",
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
    "cut",
    "cycle_text",
    "declare",
    "declared_type",
    "default_name",
    "depth_first",
    "dims_agree",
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
    "forget_declared",
    "function_of",
    "functions_in",
    "has_changed",
    "has_type_expressions",
    "held_content",
    "home",
    "input_field_at",
    "input_lengths",
    "is_at_least",
    "is_claimed",
    "is_declared",
    "is_edited",
    "is_heavy",
    "is_listed",
    "is_multiple",
    "is_written",
    "is_zero_with",
    "items",
    "keep_type",
    "kind_text",
    "literal",
    "local_storage",
    "map_items",
    "mark_edited",
    "mark_for_saving",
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
    "record_of",
    "reference_text",
    "relist",
    "require_positive",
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
    "shared_facts",
    "shortest_float32",
    "storage_by_name",
    "stored_attributes",
    "substitute",
    "substituted",
    "suggestion",
    "take_as_loaded",
    "to_dot",
    "to_svg",
    "trust_parameters",
    "type_rules",
    "type_to_declare",
    "types_agree",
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
