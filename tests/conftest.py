import importlib
import itertools
import os
import shutil
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

from kit import ROOT, git
from nodegen import Builder, DefinitionError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
_numbers = itertools.count()


def pytest_configure(config):
    """Builds `demo_ops` and its like early, so that test modules can import them."""
    scratch = Path(tempfile.mkdtemp(prefix="nodegen-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(scratch))
    os.environ["NODEGEN_CACHE_DIR"] = str(scratch / "cache")
    for name in ("demo", "computed", "target"):
        folder = Path(__file__).parent / "fixtures" / name
        Builder().load(folder).write(scratch / f"{name}_ops")
    sys.path.insert(0, str(scratch))


@pytest.fixture
def defs(tmp_path):
    """Writes definition files, given as text or as name -> text, and gives their folder."""

    def write(files, folder="defs"):
        named = files if isinstance(files, dict) else {"nodes.yaml": files}
        for name, text in named.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            data = text if isinstance(text, bytes) else textwrap.dedent(text).encode()
            path.write_bytes(data)
        return tmp_path / folder

    return write


@pytest.fixture
def build(defs, tmp_path, monkeypatch):
    """Builds definitions or a Builder, and imports the package."""
    monkeypatch.syspath_prepend(tmp_path)

    def run(source):
        name = f"ops_{next(_numbers)}"
        if not isinstance(source, Builder):
            source = Builder().load(
                source if isinstance(source, Path) else defs(source, f"{name}_defs")
            )
        source.write(tmp_path / name)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    return run


@pytest.fixture
def errors(defs, tmp_path):
    """The message for definitions that must be refused."""

    def run(files):
        with pytest.raises(DefinitionError) as caught:
            Builder().load(defs(files)).write(tmp_path / "refused")
        assert not (tmp_path / "refused").exists()
        return str(caught.value).replace(f"{tmp_path}/defs/", "")

    return run


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A git repository that holds the working tree's product."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("nodegen", "generated", "templates", "node_defs"):
        shutil.copytree(
            ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    git("init", cwd=folder)
    git("add", ".", cwd=folder)
    git("commit", "-m", "Snapshot", cwd=folder)
    return folder
