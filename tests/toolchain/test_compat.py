"""`nodegen compat`."""

import re

import pytest

from kit import ROOT
from nodegen.cli import main

OLD = """
dialect: {version: 1}
enums: {Pad: [Zero, Edge]}
nodes:
  Conv:
    inputs: {X: {}, W: {}}
    members:
      Group: {type: int, default: 1, setter: true}
      Pad: {type: Pad, wire: number}
    results: {Y: unknown()}
"""
BOTH = "callers and saved files"


def compat(defs, capsys, *edits):
    new = OLD.replace("version: 1", "version: 2")
    for before, after in zip(edits[::2], edits[1::2], strict=True):
        assert before in new
        new = new.replace(before, after)
    code = main(["compat", str(defs(OLD, "old")), str(defs(new, "new"))])
    found = re.findall(
        r"yaml:\d+:\d+: (.*)\n    breaks: (.*)\n    avoid it: .",
        capsys.readouterr().out,
    )
    assert code == bool(found)
    return found


@pytest.mark.parametrize(
    ("edits", "change", "victims"),
    [
        (["Conv:", "Conv2:"], "the node was removed or renamed", BOTH),
        (
            ["Conv:", "Conv2:\n    op: Conv"],
            "the node was removed or renamed",
            "callers",
        ),
        (["Conv:", "Conv:\n    domain: other"], "its domain changed", "saved files"),
        (
            ["X: {}, W: {}", "X: {type_var: T}, W: {type_var: T}"],
            "share an element kind",
            BOTH,
        ),
        (
            ["Conv:", "Conv:\n    since: 2"],
            "no longer exists at version 1",
            "saved files",
        ),
        ([", W: {}", ""], "input 'W' was removed", BOTH),
        (["W: {}", "Weights: {}"], "input 'W' was removed or renamed", "callers"),
        (["X: {}, W: {}", "W: {}, X: {}"], "inputs were reordered", BOTH),
        (["W: {}", "B: {since: 2}, W: {}"], "inputs were reordered", "callers"),
        (["W: {}", "W: {}, B: {}"], "input 'B' is new and required", BOTH),
        (
            ["W: {}", "W: {}, B: {since: 1}"],
            "input 'B' is new and required",
            "saved files",
        ),
        (["W: {}", "W: {variadic: true}"], "'variadic' changed", BOTH),
        (
            ["Group: {", "Groups: {python_name: group, "],
            "'Group' was removed or renamed",
            "saved files",
        ),
        (["type: int", "type: float"], "changed its type from int to float", BOTH),
        (["default: 1", "default: 2"], "changed from 1 to 2", BOTH),
        (["default: 1, ", ""], "member 'Group' is now required", BOTH),
        ([", setter: true", ""], "lost its setter", "callers"),
        (
            ["members:", "members:\n      Axis: int"],
            "member 'Axis' is new and required",
            BOTH,
        ),
        (["Zero, Edge", "Zero"], "case 'Edge' of Pad was removed", BOTH),
        (["Zero, Edge", "Edge, Zero"], "has another number", "saved files"),
        (["{Y: unknown()}", "[Y]"], "result 'Y' is now required", "callers"),
    ],
)
def test_breaking(defs, capsys, edits, change, victims):
    assert victims in [
        whom for text, whom in compat(defs, capsys, *edits) if change in text
    ]


@pytest.mark.parametrize(
    "edits",
    [
        ["nodes:", "nodes:\n  Relu:"],
        ["Zero, Edge", "Zero, Edge, Wrap"],
        ["W: {}", "W: {}, B: {optional: true}"],
        ["W: {}", "W: {until: 2}, B: {since: 2}"],
        [
            "members:",
            "members:\n      Axis: {type: int, default: 0}\n      Rank: {type: int, since: 2}",
        ],
        ["Conv:", "Conv2:\n    op: Conv\n    python_name: ConvNode"],
        ["Conv:", "ConvV2: {op: Conv, since: 2}\n  Conv:\n    until: 2"],
    ],
)
def test_safe(defs, capsys, edits):
    assert compat(defs, capsys, *edits) == []


@pytest.mark.parametrize(("added", "code"), [("optional: true", 1), ("since: 2", 0)])
def test_a_new_input_after_a_variadic_one(defs, added, code):
    text = "dialect: {version: %d}\nnodes: {A: {inputs: {X: {variadic: true}%s}}}"
    old, new = defs(text % (1, ""), "old"), defs(text % (2, f", B: {{{added}}}"), "new")
    assert main(["compat", str(old), str(new)]) == code


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        ("implied: x.type.rank - 1", "implied: x.type.rank - 2", 1),
        ("implied: x.type.rank - 1", "", 1),
        ("implied: x.type.rank - 1", "implied: (x.type.rank-1)", 0),
        ("", "implied: x.type.rank - 1", 0),
    ],
)
def test_what_an_omitted_member_means(defs, capsys, before, after, code):
    text = "nodes: {A: {inputs: [X], members: {Axis: {type: int, optional: true, %s}}}}"
    old, new = defs(text % before, "old"), defs(text % after, "new")
    assert main(["compat", str(old), str(new)]) == code
    assert (f"breaks: {BOTH}" in capsys.readouterr().out) == bool(code)


MEANING = """
dialect: {uses: [onnx], imports: [.own]}
nodes:
  A:
    inputs: [X]
    members: {K: int}
    results: {Y: x.type, Z: "tensor('int32', x.dims)"}
    verify: [k > 0]
    reference: x * k, own.f(x)
    expand: onnx.Mul(x, k), onnx.Cast(x, to=6)
"""


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        ("x * k", "x + k", "its 'reference' changed"),
        ("onnx.Mul", "onnx.Add", "its 'expand' changed"),
        ("expand:", "doc:", "it lost its 'expand'"),
        ("'int32'", "'int64'", "the element kind of the result 'Z'"),
        ("Y: x.type", "Y: \"tensor('int8')\"", "the element kind of the result 'Y'"),
        ("[k > 0]", "[k > 0, k < 9]", "'verify' has the new condition `k < 9`"),
        ("[X]", "[X]\n    overwrites: [X]", "'overwrites' has a new input"),
        ("return x", "return -x", "own.py: its code changed"),
        ("x * k", "(x*k)", None),
        ("[k > 0]", "[]", None),
        ("Y: x.type", "Y: 'tensor(x.elem_kind, x.dims)'", None),
        ("'int32'", "ElemKind.INT32", None),
        ("    return", "    'A doc.'\n    return", None),
    ],
)
def test_what_a_node_computes(defs, capsys, before, after, change):
    old = {"nodes.yaml": MEANING, "own.py": "def f(x):\n    return x\n"}
    new = {name: text.replace(before, after) for name, text in old.items()}
    assert new != old
    assert main(["compat", str(defs(old, "old")), str(defs(new, "new"))]) == bool(
        change
    )
    text = capsys.readouterr().out
    assert change is None or (change in text and f"breaks: {BOTH}" in text)


def test_a_shipped_dialect_is_compatible_with_itself():
    assert main(["compat", *[str(ROOT / "node_defs/glow")] * 2]) == 0
