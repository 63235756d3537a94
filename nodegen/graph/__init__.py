"""The runtime: types, nodes, values, functions and what works on them."""

from .._spec import ElemKind
from . import helpers
from ._extract import extract
from ._gradients import GraphGradMapper
from ._hook import HookedFunction, hook_node, recursive_clone
from ._inference._provider import Provider
from ._ir._bodies import nested_functions
from ._ir._function import Function
from ._ir._module import Module
from ._ir._node import Node, Operand
from ._ir._opaque import OpaqueNode
from ._ir._storage import Constant, Placeholder, SaveNode, Storage
from ._ir._value import NodeUse, NodeValue
from ._node_def import FieldDef, InputDef, MemberDef, NodeDef, ResultDef, ValueDef
from ._old_pickles import register_old_modules as _register_old_modules
from ._order import (
    NodeWalker,
    PostOrderVisitor,
    PreOrderVisitor,
    execution_order,
    post_order,
    pre_order,
)
from ._typesystem._errors import GraphError, VerificationError
from ._typesystem._types import (
    UNKNOWN,
    MapType,
    OptionalType,
    SequenceType,
    SparseTensorType,
    TensorType,
    Type,
    UnknownType,
)
from ._wire import Reader, Writer, register_serialization
from .helpers import max_dim_other_than_batch, uniform_value

__all__ = [
    "UNKNOWN",
    "Constant",
    "ElemKind",
    "FieldDef",
    "Function",
    "GraphError",
    "GraphGradMapper",
    "HookedFunction",
    "InputDef",
    "MapType",
    "MemberDef",
    "Module",
    "Node",
    "NodeDef",
    "NodeUse",
    "NodeValue",
    "NodeWalker",
    "OpaqueNode",
    "Operand",
    "OptionalType",
    "Placeholder",
    "PostOrderVisitor",
    "PreOrderVisitor",
    "Provider",
    "Reader",
    "ResultDef",
    "SaveNode",
    "SequenceType",
    "SparseTensorType",
    "Storage",
    "TensorType",
    "Type",
    "UnknownType",
    "ValueDef",
    "VerificationError",
    "Writer",
    "execution_order",
    "extract",
    "helpers",
    "hook_node",
    "max_dim_other_than_batch",
    "nested_functions",
    "post_order",
    "pre_order",
    "recursive_clone",
    "register_serialization",
    "uniform_value",
]

_register_old_modules()
