"""The runtime: types, nodes, values, functions and what works on them."""

from .._spec import ElemKind
from . import helpers
from ._bodies import nested_functions
from ._definition import InputDef, MemberDef, NodeDef, ResultDef
from ._errors import GraphError, VerificationError
from ._function import Function
from ._grad import GraphGradMapper
from ._hook import HookedFunction, hook_node, recursive_clone
from ._module import Module
from ._node import Node, Operand
from ._opaque import OpaqueNode
from ._order import execution_order
from ._storage import Constant, Placeholder, SaveNode, Storage
from ._types import (
    MapType,
    OptionalType,
    SequenceType,
    SparseTensorType,
    TensorType,
    Type,
    UnknownType,
)
from ._value import NodeUse, NodeValue
from ._walk import NodeWalker, PostOrderVisitor, PreOrderVisitor, post_order, pre_order
from ._wire import Reader, Writer, register_serialization
from .helpers import max_dim_other_than_batch, uniform_value

__all__ = [
    "Constant",
    "ElemKind",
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
    "Reader",
    "ResultDef",
    "SaveNode",
    "SequenceType",
    "SparseTensorType",
    "Storage",
    "TensorType",
    "Type",
    "UnknownType",
    "VerificationError",
    "Writer",
    "execution_order",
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
