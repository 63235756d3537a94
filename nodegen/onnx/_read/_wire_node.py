"""A NodeProto, taken apart once, since each read of a protobuf field is slow."""

from __future__ import annotations

from onnx import NodeProto

from ...graph._internal import UndefinedAttribute
from .._codec import Layout
from .._protos import Functions, graphs_in
from .._residue import NodeResidue, StoredAttribute
from .._versions import canonical

_LARGEST_SHARED = 4096  # bytes
_NO_LAYOUT = Layout({}, {}, ())


class Form:
    """All of a node but its name and edges. Most nodes of a model share theirs."""

    def __init__(self, proto: NodeProto) -> None:
        self.op = canonical(proto.domain), proto.op_type
        self.attributes = proto.attribute[:]
        self.graphs = graphs_in(self.attributes)
        self.metadata = {
            entry.key: entry.value for entry in proto.metadata_props
        } or None
        self.overload = proto.overload
        self.is_sharded = bool(proto.device_configurations)
        proto.ClearField("op_type")
        proto.ClearField("attribute")
        self.rest = proto.SerializeToString()
        # What importing its first node worked out, for the others.
        self.values: dict[str, object] | None = None
        self.layout = _NO_LAYOUT
        self.functions: Functions | None = None
        self.stored: tuple[StoredAttribute, ...] | None = None
        self.capture_count = 0
        self.predicate: str | None = None
        self.undefined: tuple[UndefinedAttribute, ...] = ()
        # By the number of inputs.
        self.residues: dict[int, NodeResidue] = {}


class WireNode:
    """Empties the proto that it is given."""

    __slots__ = ("form", "inputs", "name", "outputs")

    def __init__(self, proto: NodeProto, forms: dict[bytes, Form]) -> None:
        self.inputs = proto.input[:]
        self.outputs = proto.output[:]
        self.name = proto.name
        clear = proto.ClearField
        clear("input")
        clear("output")
        if self.name:
            clear("name")
        key = proto.SerializeToString()
        form = forms.get(key)
        if form is None:
            form = Form(proto)
            if not form.graphs and len(key) <= _LARGEST_SHARED:
                forms[key] = form
        self.form = form

    @property
    def _label(self) -> str:
        return f"{self.form.op[1]} '{self.name or ', '.join(self.outputs)}'"
