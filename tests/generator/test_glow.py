"""Every node of the Glow dialect, driven by its def table."""

import csv
import re

import pytest

from kit import assert_round_trips, floats, instance, reference, start
from nodegen import onnx
from nodegen.graph import GraphError, Module, SaveNode
from nodegen_ops import glow

ROWS = [
    row
    for row in glow.NODE_DEFS.values()
    if row.node_class.__module__.startswith("nodegen_ops")
]


def test_counts():
    assert len(ROWS) == 187 and sum(row.grad_of is not None for row in ROWS) == 21
    assert all(row.node_class.__doc__ for row in ROWS)
    save = glow.NODE_DEFS[SaveNode.kind]
    assert save.node_class is SaveNode and [i.name for i in save.inputs] == [
        "Input",
        "Output",
    ]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_construct_clone_compare_and_round_trip(row):
    f = Module().create_function("main")
    node = instance(row, f)
    clone = node.clone()
    assert clone is not node and clone.is_equal(node) and row.name in repr(clone)
    assert clone.structural_hash() == node.structural_hash()
    if row.inputs:
        assert not instance(row, f).is_equal(node)
    if row.serialize:
        assert_round_trips(row)
    else:
        with pytest.raises(GraphError, match="has no exporter"):
            onnx.to_proto(f)


def _member_text(member):
    type = member.type.__name__ if member.is_enum else member.type
    return (
        f"{member.name}:{re.sub(r'^(u?int|float)s$', lambda m: f'list[{m[1]}]', type)}"
        + "!" * member.setter
    )


def test_signatures_are_glows():
    rows = {row.name: row for row in glow.NODE_DEFS.values()}
    with reference("data/glow-nodes.tsv").open() as file:
        facts = list(csv.DictReader(file, delimiter="\t"))
    assert len(facts) == 167
    for fact in facts:
        row, flags = rows[fact["node"]], set(fact["flags"].split())
        members = [m for m in row.members if not m.name.startswith("FusedActivation")]
        assert [f.name + "*" * f.variadic for f in row.inputs] == fact["inputs"].split()
        assert [f.name + "*" * f.variadic for f in row.results] == re.sub(
            r"=\w+", "", fact["results"]
        ).split()
        if "fused body" not in fact["members"]:
            assert list(map(_member_text, members)) == fact["members"].split()
        assert flags == {
            *(
                flag
                for flag in ("side_effects", "data_parallel", "extra_results")
                if getattr(row, flag)
            ),
            *(f"overwrites:{field.name}" for field in row.inputs if field.overwritten),
            *["gradient"] * hasattr(row.node_class, "get_grad"),
            *["fused_activation"] * (len(members) < len(row.members)),
            *["no_serialization"] * (not row.serialize),
        }


def test_type_rules():
    module, _, image = start(floats("n", 8, 8, 3))
    filter, bias = (
        module.create_placeholder(n, t)
        for n, t in (("w", floats(5, 3, 3, 3)), ("b", floats(5)))
    )
    window = {
        "kernels": [3, 3],
        "strides": [2, 2],
        "pads": [1, 1, 0, 0],
        "layout": glow.ConvolutionLayout.NHWC,
    }
    conv = glow.ConvolutionNode(image, filter, bias, group=1, dilation=[1, 1], **window)
    assert conv.result.dims == ("n", 4, 4, 5)
    assert glow.MaxPoolNode(conv, **window).argmax.dims == ("n", 2, 2, 5)
    assert glow.ConcatNode([conv, conv], dim=3).result.dims == ("n", 4, 4, 10)
    assert glow.TileNode(conv, count=2, axis=0).result.dims == ("2*n", 4, 4, 5)
    assert glow.TransposeNode(conv, shuffle=[3, 0, 1, 2]).result.dims == (5, "n", 4, 4)
    assert glow.BatchedReduceMeanNode(conv, axes=[1, 2]).result.dims == ("n", 5)
    assert str(glow.TopKNode(conv, k=2).indices.type) == "int64[n, 4, 4, 2]"
    assert str(glow.CmpLTNode(conv, bias).result.type) == "bool[n, 4, 4, 5]"
