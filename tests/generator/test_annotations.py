"""`annotations`: from YAML and `Builder` to the def table, templates and the reference."""

import copy
import json
import math
import pickle

import numpy
import pytest
from markdown_it import MarkdownIt

from kit import cli, contents, start
from nodegen import Builder, DefinitionError
from nodegen.graph import ElemKind, InputDef, NodeDef

CHIP = """\
dialect: {name: chip, annotations: {word: 32}}
nodes:
  Vector:
    abstract: true
    annotations: {unit: vpu, cost: {setup: 4, each: 1}}
    inputs: {X: {annotations: {bank: 0}}}
  Shift:
    extends: Vector
    gradient: true
    annotations: {opcode: 0x1F, cost: {each: 2, 16: [{a: 1}]}, items: 3}
    members: {Annotations: {type: uint, annotations: {bits: 5}}}
    results: {Y: {type: x.type, annotations: {bank: 1}}}
  Nop:
    annotations:
"""
SPELLINGS = {
    **{"12": 12, "010": 10, "-1_000": -1000, "0x1F": 31, "0XfF": 255, "0o17": 15},
    **{"0b1010_0001": 161, "0xFFFFFFFFFFFFFFFF": 2**64 - 1, "0x1e3": 483},
    **{"1e-3": 0.001, "2.": 2.0, ".5": 0.5, "-0.0": -0.0, "1E+30": 1e30},
    **{"-.inf": -math.inf, ".NaN": math.nan, "true": True, "False": False},
    **{"null": None, "~": None, "": None, '""': "", '"12"': "12", "'true'": "true"},
    **{"!!str 12": "12", "!!float 1": 1.0, "!!int '7'": 7, "[]": (), "{}": {}},
    **{text: text for text in ("no", "on", "inf", "nan", "None", "e3", "0x", "1.2.3")},
    **{text: text for text in ("2024-01-31", "12:30", "1,5", "1_", "٣")},
}
AWKWARD = '""" \\n {{ x }} <b>*a* | `b` [c](d)\n\x00\x1b é \'"'


def test_the_spelling_of_a_scalar_gives_its_type(build):
    lines = [f"      k{i}: {text}\n" for i, text in enumerate(SPELLINGS)]
    ops = build("nodes:\n  A:\n    annotations:\n" + "".join(lines))
    found = ops.ANode.definition.annotations
    read = {text: repr(found[f"k{i}"]) for i, text in enumerate(SPELLINGS)}
    assert read == {text: repr(value) for text, value in SPELLINGS.items()}


def test_the_def_table_has_them_with_those_of_bases(build):
    ops = build(CHIP)
    row = ops.ShiftNode.definition
    cost = {"each": 2, 16: ({"a": 1},)}
    assert row.annotations == {"cost": cost, "items": 3, "opcode": 31, "unit": "vpu"}
    assert list(row.annotations) == ["cost", "items", "opcode", "unit"]
    assert list(row.annotations["cost"]) == ["each", 16]
    fields = [f.annotations for f in (*row.inputs, *row.members, *row.results)]
    assert fields == [{"bank": 0}, {"bits": 5}, {"bank": 1}]
    assert row.dialect.annotations == {"word": 32}
    assert ops.NopNode.definition.annotations == {}
    assert ops.ShiftNode(start()[2], annotations=3).annotations == 3


def test_a_grad_node_has_only_those_of_the_fields_that_it_shares(build):
    row = build(CHIP).ShiftGradNode.definition
    assert row.annotations == row.results[0].annotations == {}
    assert [f.annotations for f in row.inputs] == [{"bank": 0}, {}, {}]
    assert row.members[0].annotations == {"bits": 5}


def test_they_are_read_only_at_every_depth(build):
    ops = build(CHIP)
    row = ops.ShiftNode.definition
    by_hand = NodeDef("A", annotations={"a": [{}]})
    for data in (
        row.annotations["cost"][16][0],
        row.dialect.annotations,
        *(field.annotations for field in (*row.inputs, *row.members, *row.results)),
        ops.NopNode.definition.annotations,
        by_hand.annotations["a"][0],
        InputDef("X", "x").annotations,
        pickle.loads(pickle.dumps(row.annotations))["cost"],
    ):
        with pytest.raises(TypeError, match="read-only"):
            data["a"] = 1
        with pytest.raises(TypeError, match="read-only"):
            data.update(a=1)
    assert copy.deepcopy(row.annotations) == row.annotations
    assert json.dumps(by_hand.annotations) == '{"a": [{}]}'


def test_amendments_add_names_in_any_order(defs, tmp_path, build):
    one = "amend: {Shift: {annotations: {b: 1}, results: {Y: {annotations: {c: 2}}}}}"
    other = "amend: {Shift: {annotations: {a: 3, unit: alu}}}"
    for name, (first, last) in {"p": (one, other), "q": (other, one)}.items():
        folder = defs({"a.yaml": first, "nodes.yaml": CHIP, "z.yaml": last}, name)
        Builder().load(folder).write(tmp_path / f"{name}_ops")
    assert contents(tmp_path / "p_ops") == contents(tmp_path / "q_ops")
    row = build(folder).ShiftNode.definition
    assert [row.annotations[k] for k in ("a", "b", "unit", "opcode")] == [
        3,
        1,
        "alu",
        31,
    ]
    assert row.results[0].annotations == {"bank": 1, "c": 2}


@pytest.mark.parametrize(
    "amendment",
    ["annotations: {opcode: 31}", "results: {Y: {annotations: {bank: 2}}}"],
)
def test_an_amendment_cannot_give_a_name_again(errors, amendment):
    message = errors({"a.yaml": CHIP, "b.yaml": f"amend: {{Shift: {{{amendment}}}}}"})
    assert message.startswith("b.yaml:1:")
    assert "is given twice; it is also at a.yaml:1" in message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[a]", "1:26: error: expected a mapping from names, found a list"),
        ("{cost: 1,5}", "1:35: error: '5' has no value"),
        ("{a: {note: fast, but large}}", "'but large' has no value"),
        ("{a: 1e999}", "1:30: error: this number is too large"),
        ("{a: 0x" + "F" * 5000 + "}", "this number is too large"),
        ("{a: " + "9" * 5000 + "}", "this number is too large"),
        ("{a: !!int x}", "'x' is not a valid int"),
        ("{a: {16: x, 0x10: y}}", "1:38: error: the key 16 is given twice"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_located(errors, text, message):
    assert message in errors(f"nodes: {{A: {{annotations: {text}}}}}")


def test_the_builder_takes_python_data(build):
    b = Builder("chip", annotations={"kinds": [ElemKind.INT8]})
    node = b.new_node("A").annotations({"text": "12"})
    node.annotations({"tile": numpy.arange(2), "cost": numpy.float32(0.5)})
    node.add_input("X", annotations={"a": None})
    node.add_member("int", "M", annotations={"b": False})
    node.add_result_from_ctor_arg(annotations={"c": {8: 0}})
    row = build(b).ANode.definition
    assert row.annotations == {"cost": 0.5, "text": "12", "tile": (0, 1)}
    assert row.dialect.annotations == {"kinds": ("int8",)}
    fields = [f.annotations for f in (*row.inputs, *row.members, *row.results)]
    assert fields == [{"a": None}, {"b": False}, {"c": {8: 0}}]


def test_the_builder_refuses_what_is_not_plain_data(tmp_path):
    endless = []
    endless.append(endless)
    for data, message in [
        ({"a": {1, 2}}, "annotations hold text"),
        ({"a": endless}, "deeper than the limit"),
        ({"a": {(1, 2): 3}}, "text or a whole number"),
        ({1: 2}, "a name is"),
        ([1], "must be a mapping"),
    ]:
        with pytest.raises(DefinitionError, match=message) as caught:
            Builder("chip", annotations=data).write(tmp_path / "ops")
        assert str(caught.value).startswith(__file__)


@pytest.fixture
def rendered(defs, tmp_path):
    def render(template):
        text = "{% set node = nodes[1] %}\n" + template
        templates = defs({"out.txt.jinja": text}, "templates")
        Builder().load(defs(CHIP)).write(tmp_path / "ops", templates)
        return (tmp_path / "ops/out.txt").read_text().splitlines()[-1]

    return render


def test_a_template_reads_them(rendered):
    expected = {
        "dialect.annotations.word": "32",
        "'%#x' | format(node.annotations.opcode)": "0x1f",
        "node.annotations.items + node.annotations['items']": "6",
        "node.annotations.cost[16][0].a": "1",
        "node.annotations.get('size', 7)": "7",
        "node.annotations['values'] | default(8)": "8",
        "node.annotations | items | map('first') | join": "costitemsopcodeunit",
        "node.members[0].annotations.items() | list": "[('bits', 5)]",
        "node.inputs[0].annotations | tojson": '{"bank": 0}',
        "nodes | selectattr('annotations.opcode', 'defined') | list | length": "1",
    }
    text = rendered(";".join(f"{{{{ {source} }}}}" for source in expected))
    assert text.split(";") == list(expected.values())


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("node.annotations.opcod", "'Shift' has no annotation 'opcod'; did you mean"),
        ("node.annotations.cost.setup", "the node 'Shift' has no annotation 'setup'"),
        ("nodes | map(attribute='annotations.opcode') | join", "the node 'Nop' has no"),
        ("nodes[2].annotations.opcode", "the node 'ShiftGrad' has no annotation"),
        (
            "node.results[0].annotations.pop",
            r"the field 'Y' \(at .*yaml:12:15\) has no",
        ),
        ("dialect.annotations.x", "the dialect 'chip' has no annotation 'x'"),
        ("node.annotations.x | literal", "the node 'Shift' has no annotation 'x'"),
        ("node.annotations.x | tojson", "the node 'Shift' has no annotation 'x'"),
        ("node.annotations.x | cpp_string", "the node 'Shift' has no annotation 'x'"),
        ("'%d' | format(node.annotations.x)", "the node 'Shift' has no annotation 'x'"),
        ("'%02X' | format(node.annotations.x)", "the node 'Shift' has no annotation"),
        ("'{:#x}'.format(node.annotations.x)", "the node 'Shift' has no annotation"),
    ],
)
def test_a_missing_one_names_its_owner(rendered, source, message):
    with pytest.raises(DefinitionError, match=f"out.txt.jinja:2:.*{message}"):
        rendered(f"{{{{ {source} }}}}")


def test_text_stays_text(defs, build, capsys):
    data = {"annotations": {"<i>|": {AWKWARD: AWKWARD}}}
    node = {**data, "inputs": {"X": data}}
    folder = defs(json.dumps({"dialect": data, "nodes": {"A": node}}))
    assert build(folder).ANode.definition.annotations == data["annotations"]

    assert cli("docs", folder) == 0
    tokens = MarkdownIt().enable("table").parse(capsys.readouterr().out)
    shown = [t.children for t in tokens if "nnotations: " in t.content]
    assert [[part.type for part in parts] for parts in shown] == [["text"]] * 3
    for (part,) in shown:
        assert eval(part.content.partition(": ")[2]) == data["annotations"]


def test_compat_passes_a_changed_one(defs):
    changed = CHIP.replace("opcode: 0x1F", "code: 1").replace("bits: 5", "bits: 6")
    assert cli("compat", defs(CHIP, "old"), defs(changed, "new")) == 0
