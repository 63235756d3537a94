"""What nodegen's other packages may use of the runtime, beyond its public names.

They never assign to a private attribute of a graph's objects. Where a property would
cost too much, they may read `_extra` (None for a plain node), `_function`, `_inputs`,
`_label`, `_members`, `_name`, `_results` and `_uses`.
"""

from ._clone import clone_module, clone_node, copy_nodes
from ._dialect import Derivative, find_dialects
from ._dot import excerpt_dot, to_svg
from ._equality import node_key
from ._gradients import with_members_of
from ._hook import cut, save_values
from ._inference._access import (
    adds_to_definition,
    declare,
    forget_declared,
    has_changed,
    has_type_expressions,
    is_declared,
    is_edited,
    keep_type,
    mark_edited,
    mark_for_saving,
    renew_snapshot,
    set_provider,
    substitute,
    take_as_loaded,
    trust_parameters,
    type_to_declare,
)
from ._inference._evaluate import as_in_a_run, facts_in_a_run, with_open_sizes
from ._inference._provider import provider_for
from ._ir._access import (
    add_constant,
    add_input,
    add_output,
    check_addable,
    claim,
    default_name,
    is_claimed,
    local_storage,
    metadata_of,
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
)
from ._ir._bodies import (
    noting_inlined,
)
from ._ir._construct import ABSENT, set_member
from ._ir._module import function_of
from ._ir._opaque import UndefinedAttribute, undefined_attributes
from ._listing import (
    Excerpt,
    kind_text,
    name_text,
    numbers_text,
    value_text,
)
from ._memory import (
    Region,
    Regions,
    WriteOrder,
)
from ._node_def import plain_key
from ._order import (
    depth_first,
    write_order,
)
from ._rules import Literal
from ._typesystem._dims import (
    compute,
    fold_dim,
)
from ._typesystem._payload import (
    CHUNK,
    NumberPayload,
    Payload,
    as_payload,
)
from ._verify import elem_kind_problems, operand_problems
from ._wire import FieldReader, exported_fields

__all__ = [
    "ABSENT",
    "CHUNK",
    "Derivative",
    "Excerpt",
    "FieldReader",
    "Literal",
    "NumberPayload",
    "Payload",
    "Region",
    "Regions",
    "UndefinedAttribute",
    "WriteOrder",
    "add_constant",
    "add_input",
    "add_output",
    "adds_to_definition",
    "as_in_a_run",
    "as_payload",
    "check_addable",
    "claim",
    "clone_module",
    "clone_node",
    "compute",
    "copy_nodes",
    "cut",
    "declare",
    "default_name",
    "depth_first",
    "elem_kind_problems",
    "excerpt_dot",
    "exported_fields",
    "facts_in_a_run",
    "find_dialects",
    "fold_dim",
    "forget_declared",
    "function_of",
    "has_changed",
    "has_type_expressions",
    "is_claimed",
    "is_declared",
    "is_edited",
    "keep_type",
    "kind_text",
    "local_storage",
    "mark_edited",
    "mark_for_saving",
    "metadata_of",
    "name_text",
    "node_key",
    "noting_inlined",
    "numbers_text",
    "operand_problems",
    "order_outputs",
    "outputs_by_name",
    "payload_of",
    "plain_key",
    "provider_for",
    "relist",
    "renew_snapshot",
    "residue",
    "rewire",
    "save_values",
    "set_default",
    "set_member",
    "set_provider",
    "set_residue",
    "storage_by_name",
    "stored_attributes",
    "substitute",
    "take_as_loaded",
    "to_svg",
    "trust_parameters",
    "type_rules",
    "type_to_declare",
    "undefined_attributes",
    "value_text",
    "with_members_of",
    "with_open_sizes",
    "write_order",
]
