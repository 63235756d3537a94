import shutil
import sys
from types import SimpleNamespace

import pytest

from kit import cli
from nodegen import onnx
from versions_kit import built, first_model, install


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The dialect at version 3, and what its first release stored."""
    import pickle

    folder = tmp_path_factory.mktemp("chip")
    sys.path.insert(0, str(folder))
    install(folder, 1)
    module = first_model(built(folder, "chip3_ops"))
    onnx.save(module, folder / "first.onnx")
    stored = pickle.dumps(module)
    for version in (2, 3):
        assert cli("freeze", folder / "defs") == 0
        install(folder, version)
    ops = built(folder, "chip3_ops")
    yield SimpleNamespace(
        folder=folder, ops=ops, file=folder / "first.onnx", pickle=stored
    )
    sys.path.remove(str(folder))


@pytest.fixture
def project(released, tmp_path, monkeypatch):
    """A copy of that project to change, as the current folder."""
    for name in ("defs", "history"):
        shutil.copytree(released.folder / name, tmp_path / name)
    (tmp_path / "pyproject.toml").write_text(
        '[[tool.nodegen.dialects]]\ndefs = "defs"\nout = "chip_ops"\n'
    )
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def change(project):
    """Replaces texts in a file of the project."""

    def run(*edits, file="defs/nodes.yaml"):
        text = (project / file).read_text()
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (project / file).write_text(text)

    return run


@pytest.fixture
def versions(defs, build, tmp_path):
    """Freezes each text of definitions but the last, and imports the package of that."""

    def run(*texts):
        for number, text in enumerate(texts, 1):
            files = text if isinstance(text, dict) else {"nodes.yaml": text}
            settings = (
                f"name: acme, version: {number}, history: ../history, uses: [onnx]"
            )
            folder = defs({"dialect.yaml": f"dialect: {{{settings}}}", **files})
            assert number == len(texts) or cli("freeze", folder) == 0
        return build(folder)

    return run
