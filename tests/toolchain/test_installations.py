"""The commands in installations other than the usual one, and on damaged scaffolds."""

import importlib.metadata
import tomllib

import pytest

from kit import cli, python

WITHOUT_LIBYAML = """
import sys
sys.modules["yaml._yaml"] = None
from pathlib import Path
from nodegen.cli import main
from nodegen.scaffold._files import Scaffold, existing, write

write(Scaffold("a test", {"name": "acme"}, {"A": {"doc": "010"}}), Path("defs"))
assert existing(Path("defs"))[1] == {"A": {"doc": "010"}}
assert main(["build", "defs", "-o", "out"]) == 0
for bad in (b"nodes: [", b"\\xff", b"\\0", rb'"\\UFFFFFFFF"', b"[" * 999):
    Path("defs/bad.yaml").write_bytes(bad)
    assert main(["docs", "defs"]) == 2
"""


def test_pyyaml_without_libyaml(tmp_path):
    done = python("-c", WITHOUT_LIBYAML, cwd=tmp_path, check=True)
    assert done.stderr.count("bad.yaml:1:") == 5


def test_init_from_an_install_that_has_no_origin(tmp_path, monkeypatch, caplog):
    read_text = importlib.metadata.PathDistribution.read_text

    def without_origin(distribution, name):
        return None if name == "direct_url.json" else read_text(distribution, name)

    monkeypatch.setattr(
        importlib.metadata.PathDistribution, "read_text", without_origin
    )
    assert cli("init", tmp_path) == 0
    assert "not on PyPI" in caplog.text
    project = tomllib.loads((tmp_path / "pyproject.toml").read_text())
    assert project["build-system"]["requires"][1].startswith("nodegen @ file:")
    assert project["project"]["dependencies"][0].startswith("nodegen @ file:")


@pytest.mark.parametrize(
    "text", ["", "nodes: [A]", "nodes: {A: 3}", "nodes: {A: }", "nodes: {A: {op: [b]}}"]
)
def test_scaffolding_over_a_damaged_scaffold(defs, capsys, text):
    files = {
        "dialect.yaml": "dialect: {}",
        "a.yaml": f"# Scaffolded by nodegen\n{text}",
    }
    assert cli("scaffold", "aten", "--ops", "relu", "-o", defs(files)) == 2
    assert "defs" in capsys.readouterr().err
