"""`nodegen schema`, `nodegen docs` and a project's own templates."""

import json
import shutil

import jsonschema
import pytest
import yaml
from markdown_it import MarkdownIt

from kit import ROOT, nodegen, run
from nodegen import Builder
from nodegen.cli import main


def test_the_schema_accepts_what_ships_and_refuses_a_typo():
    schema = json.loads(nodegen("schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    paths = [
        p
        for folder in ("node_defs", "examples", "tests/fixtures")
        for p in (ROOT / folder).rglob("[!.]*.yaml")
    ]
    assert len(paths) > 10
    for path in paths:
        validator.validate(yaml.load(path.read_bytes(), yaml.CSafeLoader))
    assert not validator.is_valid(
        {"nodes": {"A": {"inputs": {"X": {"optinal": True}}}}}
    )


def test_text_stays_text_in_the_reference(tmp_path, defs, capsys):
    doc = "1. <script>*a* | `b` [c](d) \\e &amp; #f"
    assert (
        main(
            [
                "docs",
                str(
                    defs(
                        json.dumps(
                            {
                                "nodes": {
                                    "A_b_": {
                                        "doc": doc,
                                        "inputs": {"X|Y": {"doc": doc}},
                                    }
                                }
                            }
                        )
                    )
                ),
            ]
        )
        == 0
    )
    tokens = MarkdownIt().enable("table").parse(capsys.readouterr().out)
    plain = [
        t.children[0].content for t in tokens if t.children and len(t.children) == 1
    ]
    assert plain.count(doc) == 2 and {"A_b_", "X|Y"} <= set(plain)


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_the_cpp_example_compiles(tmp_path):
    Builder().load(ROOT / "tests/fixtures/demo").write(
        tmp_path, ROOT / "tests/fixtures/cpp_table"
    )
    (tmp_path / "main.cpp").write_text("""
#include <cstdio>
int main() {
#define DEF_NODE(CLASS, NAME, INPUTS) std::printf("%s %s %d\\n", #CLASS, NAME, INPUTS);
#include "nodes.def"
}""")
    run("g++", "main.cpp", "-o", "table", cwd=tmp_path, check=True)
    assert "AddGradNode AddGrad 4" in run(tmp_path / "table").stdout.splitlines()


def test_templates_override_and_are_owned(defs, tmp_path, capsys):
    folder, out = defs("nodes: {A: }"), tmp_path / "out"
    extended = (
        '{% include "nodegen/_visitor.py.jinja" %}\nCOUNT   = {{ nodes | length }}'
    )
    templates = defs(
        {"_visitor.py.jinja": extended, "list.txt.jinja": "{{ nodes[0].name }}"},
        "templates",
    )
    command = ["build", str(folder), "-o", str(out), "--templates", str(templates)]
    assert main(command) == 0 and (out / "_visitor.py").read_text().endswith(
        "\nCOUNT = 1\n"
    )
    (templates / "list.txt.jinja").unlink()
    assert main(command) == 0 and not (out / "list.txt").exists()
    for text, expected in (
        ("\n{{ dialect.nmae }}", "x.py.jinja:2:1: error: UndefinedError"),
        ("\n\n{% for %}", "x.py.jinja:3:1: error: TemplateSyntaxError"),
        ("def (", "would not be valid Python"),
        ("return 1", "outside function"),
    ):
        (templates / "x.py.jinja").write_text(text)
        assert main(command) == 2 and expected in capsys.readouterr().err


def test_a_folder_of_models_does_not_hide_a_shipped_name(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "glow").mkdir()
    assert main(["docs", "glow"]) == 0
    assert "# The glow dialect" in capsys.readouterr().out
