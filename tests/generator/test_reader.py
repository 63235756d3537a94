"""YAML as people write and save it."""

import math
import re

import pytest

from kit import FLOAT4, contents, start
from nodegen import Builder

CLEAN = """\
nodes:
  Relu:
    doc: Größer als null → 正
    inputs: [Input]
    results:
      Result: input.type
    methods: |
      def twice(self) -> int:
          return 2
"""


def test_scalars_are_read_by_their_declared_type(build):
    ops = build("""
        enums:
          Switch: [NO, on, None, null, 1]
        nodes:
          N:
            members:
              Small: {type: float, default: 1e-5}
              Code: {type: str, default: 010}
              Ten: {type: int, default: 010}
              Mask: {type: uint, default: 0xFF}
              Flag: {type: bool, default: yes}
              Choice: {type: Switch, default: on}
              Limits: {type: doubles, default: [-.inf, 1, .5]}
              Words: {type: strs, default: [no, 1.0, ~]}
              Raw: {type: bytes, default: !!binary /wA=}
        """)
    n = ops.NNode()
    assert (n.small, n.code, n.ten, n.mask, n.flag) == (1e-5, "010", 10, 255, True)
    assert (n.limits, n.words, n.raw) == (
        (-math.inf, 1.0, 0.5),
        ("no", "1.0", "~"),
        b"\xff\0",
    )
    assert n.choice is ops.Switch.ON
    assert [case.value for case in ops.Switch] == ["NO", "on", "None", "null", "1"]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"%YAML 1.1\n---\n{CLEAN}...\n".encode(),
        f"---\n{CLEAN}---\n".encode(),
        CLEAN.replace("[Input]", "\n      - Input").encode(),
        CLEAN.replace("[Input]", "\n      - Input: {}").encode(),
        CLEAN.replace("[Input]", "Input  # the only one").encode(),
    ],
)
def test_a_file_as_saved_gives_the_clean_output(defs, tmp_path, saved):
    Builder("d").load(defs(CLEAN, "clean")).write(tmp_path / "a")
    others = {"empty.yaml": b"", "notes.yml": b"# later\n", ".hidden.yaml": b"{"}
    Builder("d").load(defs({"nodes.yaml": saved, **others}, "my defs")).write(
        tmp_path / "b"
    )
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_anchors_and_merge_keys(build):
    ops = build("""
        nodes:
          A: &unary
            inputs: [Input]
            results: {Result: input.type}
            data_parallel: true
          B:
            <<: *unary
            data_parallel: false
        """)
    _, _, x = start()
    assert ops.ANode(x).is_data_parallel and not ops.BNode(x).is_data_parallel
    assert ops.BNode(x).result.type == FLOAT4


@pytest.mark.parametrize(
    ("files", "first", "second"),
    [
        (
            {"a.yaml": "nodes: {A: }", "b/c.yml": "nodes: {A: }"},
            "a.yaml:1:9",
            "b/c.yml:1:9",
        ),
        (
            {"a.yaml": "dialect: {name: a}", "b.yaml": "dialect: {version: 2}"},
            "a.yaml:1:1",
            "b.yaml:1:1",
        ),
        (
            {
                "a.yaml": "nodes: {A: {doc: x}}",
                "b.yaml": "amend: {A: {doc: z}}",
                "c.yaml": "amend: {A: {doc: z}}",
            },
            "b.yaml:1:18",
            "c.yaml:1:18",
        ),
        (
            {"a.yaml": "nodes: {A: {op: x}}", "b.yaml": "amend: {A: {op: y}}"},
            "a.yaml:1:17",
            "b.yaml:1:17",
        ),
    ],
)
def test_a_repeat_names_both_places(errors, files, first, second):
    message = errors(files)
    assert message.startswith(f"{second}: error:") and f"also at {first}" in message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("nodes:\n\tA:\n", "nodes.yaml:2:1: error: a tab cannot indent"),
        ("nodes:\n  A:\n    doc: caf\xe9\n".encode("latin-1"), "nodes.yaml:3:.*UTF-8"),
        ("nodes:\n  A:\n    doc: Note: this\n", "nodes.yaml:3:.*quote text"),
        ("nodes:\n  A: {doc: one, two}\n", "quote text that contains a comma"),
        ("nodes:\n  A:\n    verify: [x.dims[0] > 1]\n", "quote an expression"),
        ("nodes:\n  A:\n    inputs: LHS, RHS\n", r"names in \[ \]"),
        ("nodes: !include other.yaml\n", "tag '!include'"),
        ("nodes: *missing\n", "alias"),
        ("nodes: &a {A: *a}\n", "alias"),
        ("- a\n", "expected a mapping"),
        ("nodes:\n  ? [a]\n  : b\n", "a key must be text"),
    ],
)
def test_malformed_yaml(errors, text, expected):
    assert re.search(expected, errors(text))


def test_limits(errors):
    laughs = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
        f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 10)}]\n" for i in range(1, 10)
    )
    assert "aliases expand to more than the limit" in errors(laughs)
    assert "deeper than the limit of 64" in errors("nodes: " + "[" * 100_000)
    assert "larger than the limit of 16 MiB" in errors(b"#" * (16 * 2**20 + 1))
    deep = "nodes:\n  A:\n    verify:\n      - " + "-" * 500 + "1"
    assert "limit of 100" in errors(deep)
    chain = "".join(
        f"  N{i}: {{abstract: true, extends: N{i + 1}}}\n" for i in range(99)
    )
    assert "limit of 32 bases" in errors(f"nodes:\n{chain}  N99: {{abstract: true}}")


def test_a_no_break_space_after_a_key_is_named(errors):
    assert "U+00A0" in errors("dialect:\n  name:\xa0acme\n  version: 2\n")
