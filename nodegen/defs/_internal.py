"""What the rest of nodegen may use of this package."""

from ._checks._nodes import BASES_MODULE, index_name
from ._load import Loader, load_dialect, used_folders
from ._model._member_types import ROWS
from ._model._names import camel_case, field_name, upper_snake_case
from ._model._nodes import (
    FLAGS,
    Declared,
    Dialect,
    Enum,
    Expression,
    Field,
    Input,
    Member,
    Node,
    Result,
    Use,
    UserType,
    Value,
)
from ._model._source import (
    DefinitionError,
    Position,
    Report,
    Source,
    did_you_mean,
    fail,
)
from ._model._vocabulary import ELEM_KINDS, RUNTIME_NAMES
from ._notation._catalog import qualifier
from ._notation._python import HELPERS_MODULE, global_names
from ._reading._collector import Collector
from ._reading._format import FILE, json_schema
from ._reading._node_builder import NodeBuilder
from ._reading._reader import read_definitions
from ._reading._yaml import parse

__all__ = [
    "BASES_MODULE",
    "ELEM_KINDS",
    "FILE",
    "FLAGS",
    "HELPERS_MODULE",
    "ROWS",
    "RUNTIME_NAMES",
    "Collector",
    "Declared",
    "DefinitionError",
    "Dialect",
    "Enum",
    "Expression",
    "Field",
    "Input",
    "Loader",
    "Member",
    "Node",
    "NodeBuilder",
    "Position",
    "Report",
    "Result",
    "Source",
    "Use",
    "UserType",
    "Value",
    "camel_case",
    "did_you_mean",
    "fail",
    "field_name",
    "global_names",
    "index_name",
    "json_schema",
    "load_dialect",
    "parse",
    "qualifier",
    "read_definitions",
    "upper_snake_case",
    "used_folders",
]
