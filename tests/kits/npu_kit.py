"""A built copy of examples/npu."""

import os
import shutil

from kit import ROOT, nodegen, python


def built_example(folder):
    leftovers = shutil.ignore_patterns("src", "*.onnx*", ".*cache", ".venv")
    project = shutil.copytree(ROOT / "examples/npu", folder / "npu", ignore=leftovers)
    nodegen("build", cwd=project, check=True)
    return project


def assert_typed(*sources):
    command = "-m", "mypy", "--strict", "--cache-dir", ROOT / ".mypy_cache"
    python(*command, *sources, cwd=ROOT, check=True)


def compiled(project, model):
    """The lines that the example prints. It writes compiled.onnx."""
    path = os.pathsep.join(filter(None, ["src", os.environ.get("PYTHONPATH")]))
    command = "compile_model.py", model, "-o", "compiled.onnx"
    return python(
        *command, cwd=project, check=True, PYTHONPATH=path
    ).stdout.splitlines()
