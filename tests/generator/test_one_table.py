"""A new flag, element kind or member type is one row in one table."""

import json
import shutil

import pytest

from kit import ROOT, nodegen, python

# The table's file, a line in it, and the row that goes before that line.
NEW_ROWS = [
    ("__init__.py", "    random: T", '    shiny: T = _flag("It gleams.")'),
    ("_elem_kinds.py", "    INT16 =", '    INT12 = "int12", "int16"'),
    (
        "_member_types.py",
        "    BOOLS =",
        '    BLOBS = "blobs", _list_of(_BYTES)',
    ),
]
DEFINITIONS = """\
nodes:
  A:
    shiny: true
    inputs: {X: {elem_kinds: [int12]}}
    members:
      Parts: {type: blobs, default: [ab]}
      To: {type: elem_kind, default: int12}
    results: {Y: x.type}
"""
PROGRAM = """\
import nodegen, ops
from nodegen.graph import ElemKind, Module, TensorType

builder = nodegen.Builder("more")
builder.new_node("B").shiny().add_member(nodegen.MemberType.BLOBS, "Parts")
builder.new_node("C")
builder.write("more_ops")
import more_ops

x = Module().create_placeholder("x", TensorType(ElemKind.INT12, (2,)))
a, b, c = ops.ANode(x), more_ops.BNode(parts=[b"c"]), more_ops.CNode()
print(a.parts, a.to.name, b.parts, [node.definition.shiny for node in (a, b, c)])
"""


def copy_with_new_rows(folder):
    for name in ("nodegen", "templates"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, folder / name, ignore=ignore)
    for file, anchor, row in NEW_ROWS:
        path = folder / "nodegen/_spec" / file
        text = path.read_text()
        assert text.count(anchor) == 1
        path.write_text(text.replace(anchor, f"{row}\n{anchor}"))


@pytest.mark.slow
def test_everything_follows_from_a_new_row(defs, tmp_path):
    copy_with_new_rows(tmp_path)
    in_copy = {"cwd": tmp_path, "PYTHONPATH": tmp_path}
    folder = defs(DEFINITIONS)

    nodegen("build", folder, "-o", "ops", check=True, **in_copy)
    printed = python("-c", PROGRAM, check=True, **in_copy).stdout
    assert printed == "(b'ab',) INT12 (b'c',) [True, True, False]\n"

    reference = nodegen("docs", folder, check=True, **in_copy).stdout
    schema = json.dumps(json.loads(nodegen("schema", check=True, **in_copy).stdout))
    assert [word for word in ("shiny", "int12", "blobs") if word not in reference] == []
    assert [word for word in ("It gleams.", "int12") if word not in schema] == []

    changed = defs(DEFINITIONS.replace("blobs", "strs"), "changed")
    assert "from blobs to strs" in nodegen("compat", folder, changed, **in_copy).stdout
