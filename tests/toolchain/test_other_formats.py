"""A template's output is valid in its own format, and still nodegen's to replace."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from kit import ROOT, cli, run
from nodegen import Builder


@pytest.fixture
def render(defs, tmp_path):
    def build(templates):
        folder = defs({"a--b.yaml": "nodes: {A: }"})
        shutil.rmtree(tmp_path / "templates", ignore_errors=True)
        named = {f"{name}.jinja": text for name, text in templates.items()}
        flags = ["-o", tmp_path / "out", "--templates", defs(named, "templates")]
        return cli("build", folder, *flags)

    return build


def test_the_banner_spoils_no_format(render, tmp_path):
    out = tmp_path / "out"
    templates = {
        "t.json": '["{{ nodes[0].name }}"]',
        "t.csv": "name\nA\n",
        "t.plist": '<?xml version="1.0"?><a/>',
        "t.sh": "#!/bin/sh\necho A\n",
        "t.py": "#!/usr/bin/env python3\nprint('A')\n",
        "t.md": "---\ntitle: A\n---\n",
    }
    assert render(templates) == 0
    assert json.loads((out / "t.json").read_text()) == ["A"]
    assert (out / "t.csv").read_text() == "name\nA\n"
    assert ElementTree.parse(out / "t.plist").getroot().tag == "a"
    for name in ("t.sh", "t.py", "t.md"):
        first, second, *_ = (out / name).read_text().splitlines()
        assert templates[name].startswith(first)
        assert second.startswith("# @generated")
    assert render({"t.json": "[]"}) == 0
    assert [path.read_text() for path in out.glob("t.*")] == ["[]"]
    assert render({"u.txt": "x"}) == 0
    assert not [*out.glob("t.*"), *out.glob(".*")]


def test_a_hand_written_json_file_is_not_replaced(render, tmp_path):
    assert render({"t.json": "[]"}) == 0
    (tmp_path / "out/mine.json").write_text("[1]")
    assert render({"mine.json": "[]"}) == 2
    assert (tmp_path / "out/mine.json").read_text() == "[1]"


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_the_cpp_table_holds_any_name(tmp_path):
    names = ["a\U0001f600", "b'<&>", "c??/", 'd"\\', "e\xe91", "f*/ // \\u0041"]
    builder = Builder("acme")
    for name in names:
        builder.new_node(name)
    builder.write(tmp_path, ROOT / "tests/fixtures/cpp_table")
    (tmp_path / "main.cpp").write_text("""
extern "C" int puts(const char *);
int main() {
#define DEF_NODE(CLASS, NAME, INPUTS) puts(NAME);
#include "nodes.def"
}""")
    flags = ["-std=c++11", "-pedantic", "-Wall", "-Werror"]
    run("g++", *flags, "main.cpp", "-o", "table", cwd=tmp_path, check=True)
    assert run(tmp_path / "table").stdout.splitlines() == names
