"""Builds examples/cpp_kernels, with bugs that an environment variable switches on."""

import importlib
import re
import shutil

import numpy
import onnx as reference
import pytest
from onnx import parser

from cpp_kit import require_onnxruntime_headers, tool
from kit import ROOT, cli, nodegen, run
from nodegen import onnx, testing
from nodegen.execute import Session
from nodegen.graph import GraphError
from nodegen.passes import apply_rules
from real_models import minilm, minilm_feeds

pytestmark = pytest.mark.slow

# By name: the node, a piece of its loop, that piece with the bug, and a part of the report.
BUGS = {
    "stride": ("Frames", "row * length", "row * (BUG ? size : length)", "different values"),
    "hop": ("Frames", "i * node.hop", "i * (BUG ? 1 : node.hop)", "different values"),
    "tile": ("Frames", "i < count", "i < count && !(BUG && i >= 64)", "different values"),
    "overrun": ("Requantize", "i < size; ++i) {\n    const int64_t", "i < size + BUG; ++i) {\n    const int64_t", "writes out of bounds"),
    "rounding": ("Requantize", "+ half", "+ half * !BUG", "different values"),
    "overflow": ("Requantize", "int64_t(in[i]) * node.multiplier", "(BUG ? int32_t(in[i] * node.multiplier) : in[i] * node.multiplier)", "different values"),
    "saturation": ("Requantize", "-128", "-128 + BUG", "different values"),
    "second": ("BiasGelu", "sums[i] = sum;", "sums[i] = BUG ? in[i] : sum;", "for the result Total"),
    "input": ("BiasGelu", "out[i] = 0.5f", "if (BUG) const_cast<float*>(in)[i] = 0; out[i] = 0.5f", "changes an input"),
    "null": ("BiasGelu", "(offsets ?", "(offsets || BUG ?", "it crashed"),
}  # fmt: skip
SWITCH = """
#include <cstdlib>
#include <cstring>
static bool is_on(const char* name) {
  const char* chosen = std::getenv("PLANTED");
  return chosen && std::strstr(chosen, name);
}
"""
# Two nodes that differ in a member, one of them in a branch.
MODEL = """<ir_version: 10, opset_import: ["": 21, "com.example.acme": 1]>
g (int32[n] x, bool c) => (int8[n] a, int8[n] y) {
    [first] a = com.example.acme.Requantize <Shift = 0> (x)
    y = If (c) <
        then_branch = t () => (int8[n] b) { b = com.example.acme.Requantize <Shift = 2> (x) },
        else_branch = e () => (int8[n] d) { d = Identity(a) }>
}"""


def cmake(project):
    require_onnxruntime_headers()
    tool("g++")
    # Optimising would take longer than all the tests.
    run(
        tool("cmake"),
        "-S",
        "cpp",
        "-B",
        "build",
        "-DCMAKE_BUILD_TYPE=None",
        cwd=project,
        check=True,
    )
    run("cmake", "--build", "build", cwd=project, check=True)
    return next((project / "build").glob("lib*_kernels.*"))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    require_onnxruntime_headers()
    project = tmp_path_factory.mktemp("example") / "acme"
    shutil.copytree(
        ROOT / "examples/cpp_kernels", project, ignore=shutil.ignore_patterns("build")
    )
    source = project / "cpp/kernels.cc"
    text = source.read_text()
    for name, (_, right, wrong, _) in BUGS.items():
        assert text.count(right) == 1, name
        text = text.replace(right, wrong.replace("BUG", f'is_on("{name}")'))
    source.write_text(SWITCH + text)
    # Under a name that no other test's package has.
    nodegen(
        "build",
        "defs",
        "-o",
        "kernels_example",
        "--cpp",
        "cpp",
        cwd=project,
        check=True,
    )
    return project


@pytest.fixture(scope="module")
def library(project):
    return cmake(project)


@pytest.fixture
def ops(project, monkeypatch):
    monkeypatch.syspath_prepend(project)
    return importlib.import_module("kernels_example")


def test_it_passes_and_each_bug_is_caught(project, library, monkeypatch, capsys):
    assert cli("test", project / "defs", "--library", library, "--trials", 15) == 0
    assert capsys.readouterr().out.count(", cpp\n") == 3
    left = dict(BUGS)
    while left:
        # One bug of each node at a time.
        chosen = {bug[0]: name for name, bug in left.items()}
        monkeypatch.setenv("PLANTED", " ".join(chosen.values()))
        assert cli("test", project / "defs", "-k", ".cpp", "--library", library) == 1
        parts = re.split(r"error: (\w+): (?=its cpp kernel)", capsys.readouterr().out)
        reports = dict(zip(parts[1::2], parts[2::2], strict=True))
        assert reports.keys() == chosen.keys()
        for node, name in chosen.items():
            assert left.pop(name)[3] in reports[node], reports[node]


def test_a_library_must_refuse_what_the_definition_does(project, library, tmp_path):
    text = (project / "defs/nodes.yaml").read_text()
    (tmp_path / "nodes.yaml").write_text(
        text.replace("shift < 32", "shift < 32, multiplier > 0")
    )
    [case] = (case for case in testing.cases(tmp_path) if case.name == "Requantize.cpp")
    with pytest.raises(AssertionError, match="does not refuse an instance that is not"):
        case.run(trials=5, libraries=[library])


def test_sessions_and_commands_use_the_library(ops, library, tmp_path, monkeypatch):
    model, feeds = tmp_path / "m.onnx", {
        "x": numpy.int32([-999]),
        "c": numpy.array(True),
    }
    reference.save(parser.parse_model(MODEL), model)
    function = onnx.load(model, [ops]).main
    monkeypatch.setenv("PLANTED", "saturation")
    session = Session(function, ["first", "b"], libraries=[library])
    assert [array.item() for array in session.run(feeds).values()] == [-127, -127]
    assert session.capture(feeds)["b"][0] == -127
    assert Session(function).run(feeds)["y"] == -128

    numpy.savez(tmp_path / "in.npz", **feeds)
    options = (
        "--inputs",
        tmp_path / "in.npz",
        "--dialect",
        ops.__name__,
        "--library",
        library,
    )
    assert cli("hook", model, "first", "-o", tmp_path / "out.npz", *options) == 0
    assert [array.item() for array in numpy.load(tmp_path / "out.npz").values()] == [
        -127
    ]
    with pytest.raises(GraphError, match="cannot load the library"):
        Session(function, libraries=[model])


def test_the_starter(tmp_path, monkeypatch, capsys):
    require_onnxruntime_headers()
    # Its namespace cannot have this name.
    assert cli("init", "--cpp", tmp_path / "new") == 0
    monkeypatch.chdir(tmp_path / "new")
    check = "test", "-k", ".cpp", "--library", cmake(tmp_path / "new")
    assert cli(*check) == 0
    assert "1 check passed" in capsys.readouterr().out
    assert cli("freeze") == 0
    nodes = tmp_path / "new/defs/nodes.yaml"
    nodes.write_text(nodes.read_text().replace("version: 1", "version: 2"))
    assert cli("build") == 0 and cli(*check) == 1
    assert "older than version 2" in "".join(capsys.readouterr())


@pytest.mark.models
def test_minilm_gives_the_same_with_the_library(ops, library):
    module, feeds = onnx.load(minilm(), opset=21), minilm_feeds()
    [before] = Session(module).run(feeds).values()
    assert apply_rules(module.main, ops.RULES).count == 6
    for libraries in ([], [library]):
        [after] = Session(module, libraries=libraries).run(feeds).values()
        numpy.testing.assert_allclose(after, before, atol=1e-4)
