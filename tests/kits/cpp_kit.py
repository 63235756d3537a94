"""Builds and compiles a dialect's C++."""

import os
import shutil

import pytest

from kit import cli, run

STRICT = ["-std=c++17", "-Wall", "-Wextra", "-Werror"]


def tool(name):
    """Returns the name of a program, or skips the test if it is missing."""
    if shutil.which(name) is None:
        pytest.skip(f"{name} is not installed")
    return name


def require_onnxruntime_headers():
    if not os.path.isdir(os.environ.get("ONNXRUNTIME_INCLUDE_DIR", "")):
        pytest.skip("ONNXRUNTIME_INCLUDE_DIR does not name onnxruntime's headers")


def generate(defs, folder, package="ops"):
    """Builds the Python and the C++ below `folder`, and returns the folder of the C++."""
    cpp = folder / f"{package}_cpp"
    assert cli("build", defs, "-o", folder / package, "--cpp", cpp) == 0
    return cpp


def compiled(source, cpp, *flags, compiler="g++"):
    """Compiles a program that includes the headers in `cpp`, and returns its path."""
    path = cpp.with_name(f"{cpp.name}_main.cc")
    path.write_text(source, encoding="utf-8")
    program = path.with_suffix(".exe")
    run(tool(compiler), *STRICT, *flags, "-I", cpp, path, "-o", program, check=True)
    return program
