"""`nodegen vectors`."""

import json
import shutil
import unittest

import numpy
import onnx
import pytest
import yaml
from onnx import numpy_helper, parser
from onnx.backend.test import BackendTest
from onnx.backend.test.case.test_case import TestCase as BackendCase
from onnxruntime.backend.backend import OnnxRuntimeBackend

from cpp_kit import tool
from kit import ROOT, cli, nodegen, run

DEFS = """
dialect: {name: acme, domain: com.acme, uses: [onnx]}
nodes:
  Dense:
    inputs:
      A: {elem_kinds: [float32], shape: [m, k]}
      B: {elem_kinds: [float32], shape: [k, n]}
      Bias: {elem_kinds: [float32], shape: [n], optional: true}
    members: {Gain: {type: float, default: 1}}
    verify: [gain >= 0]
    results: {Y: "with_dims(a, [m, n])"}
    reference: gain * (a @ b) + (0 if bias is None else bias)
    expand: onnx.Gemm(a, b, bias, alpha=gain)
  Widen:
    inputs: {X: {elem_kinds: [float32, bfloat16, float8_e4m3fn, int4]}}
    results: {Y: "tensor('float32', x.dims)"}
    reference: x.astype("float32")
  Twice:
    inputs: [X]
    results: {Copies: {variadic: true, type: "[x.type] * 2"}}
    reference: x, x
  Noise:
    inputs: [X]
    random: true
    results: {Y: x.type}
    reference: numpy.random.permutation(x.ravel()).reshape(x.shape)
"""


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def cases_in(folder, pattern):
    return {
        p.parent: json.loads(p.read_text()) for p in folder.glob(f"{pattern}/case.json")
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    (folder / "nodes.yaml").write_text(DEFS)
    assert (
        cli("vectors", folder / "nodes.yaml", "-o", folder / "out", "--count", 12) == 0
    )
    return folder


def assert_onnxs_runner_passes(paths, monkeypatch):
    cases = []
    for path in paths:
        name, limits = f"test_{path.name}", json.loads((path / "data.json").read_text())
        cases.append(BackendCase(name, name, None, str(path), None, None, "", **limits))
        onnx.checker.check_model(path / "model.onnx", full_check=True)
    monkeypatch.setattr(
        "onnx.backend.test.runner.load_model_tests",
        lambda kind: cases if kind == "simple" else [],
    )
    # Otherwise it skips any model that imports a domain of a user's.
    monkeypatch.setattr(OnnxRuntimeBackend, "allowReleasedOpsetsOnly", False)
    runner = BackendTest(OnnxRuntimeBackend)
    result = unittest.TestResult()
    runner.test_suite.run(result)
    assert result.wasSuccessful(), result.errors + result.failures
    assert result.testsRun - len(result.skipped) == len(cases)


def test_onnxs_runner_passes_them(folder, monkeypatch):
    paths = cases_in(folder / "out", "Dense_*")
    assert len(paths) == 12
    assert_onnxs_runner_passes(paths, monkeypatch)


@pytest.mark.slow
def test_onnxs_runner_passes_each_expansion_of_the_npu(tmp_path, monkeypatch):
    defs = ROOT / "examples/npu/defs"
    assert cli("vectors", defs, "-o", tmp_path, "--count", 6) == 0
    nodes = yaml.safe_load((defs / "nodes.yaml").read_text())["nodes"]
    names = [name for name, node in nodes.items() if "expand" in node]
    paths = [path for name in names for path in cases_in(tmp_path, f"{name}_*")]
    assert len(paths) == 6 * len(names) >= 60
    assert_onnxs_runner_passes(paths, monkeypatch)


def test_raw_files_hold_each_kind_and_long_axes(folder):
    kinds, sizes = set(), set()
    for path, case in cases_in(folder / "out", "Widen_*").items():
        [x], [y] = case["inputs"], case["outputs"]
        kinds.add(x["kind"])
        sizes.update(x["dims"])
        raw = numpy.fromfile(path / x["file"], "uint8")
        right = numpy.fromfile(path / y["file"], "<f4")
        proto = onnx.load_tensor(path / "test_data_set_0/output_0.pb")
        assert numpy.array_equal(numpy_helper.to_array(proto), right.reshape(y["dims"]))
        if x["kind"] == "int4":
            halves = numpy.stack([raw & 15, raw >> 4], 1).ravel().astype("int8")
            assert numpy.array_equal(((halves ^ 8) - 8)[: right.size], right)
        if x["kind"] == "bfloat16":
            assert numpy.array_equal(raw.view("<u2"), right.view("<u4") >> 16)
    assert kinds == {"float32", "bfloat16", "float8_e4m3fn", "int4"}
    assert any(size > 64 and size % 8 for size in sizes)
    assert not cases_in(folder / "out", "Noise_*")


def test_a_variadic_result_has_a_file_for_each(folder):
    case = cases_in(folder / "out", "Twice_*")[folder / "out/Twice_0"]
    assert [y["file"] for y in case["outputs"]] == ["output_0.bin", "output_1.bin"]


def test_invalid_cases_break_the_definition(folder):
    cases = cases_in(folder / "out/invalid", "Dense_*").values()
    assert any(case["members"]["Gain"] < 0 for case in cases)
    dims = [[x["dims"] for x in case["inputs"][:2]] for case in cases]
    assert any(len(a) == len(b) == 2 and a[1] != b[0] for a, b in dims)
    assert all(case["refused"] and "outputs" not in case for case in cases)


@pytest.mark.slow
def test_a_seed_gives_the_same_bytes_in_any_process(folder, tmp_path):
    command = "vectors", folder / "nodes.yaml", "--count", 12, "-o", tmp_path
    nodegen(*command, check=True, PYTHONHASHSEED=7)
    assert files_in(tmp_path) == files_in(folder / "out")
    assert cli(*command, "--seed", 1, "-k", "Dense") == 0
    assert files_in(tmp_path) != files_in(folder / "out")


@pytest.mark.slow
def test_other_files_stay(folder, tmp_path, capsys):
    out = shutil.copytree(folder / "out", tmp_path / "out")
    (out / "Dense_9/notes.txt").write_text("mine")
    command = "vectors", folder / "nodes.yaml", "-k", "Dense", "-o", out
    assert cli(*command, "--count", 2) == 0
    assert len(cases_in(out, "Dense_*")) == 2 and len(cases_in(out, "Widen_*")) == 12
    assert [path.name for path in (out / "Dense_9").iterdir()] == ["notes.txt"]

    (out / "Dense_9/model.onnx").write_text("mine too")
    before = files_in(out)
    assert cli(*command) == 2 and "is not a test vector" in capsys.readouterr().err
    assert files_in(out) == before


@pytest.mark.slow
def test_a_model_adds_its_own(folder, tmp_path):
    text = """<ir_version: 10, opset_import: ["": 21, "com.acme": 1]>
    g (float[3, 777] x) => (float[3, 777] y) { y = com.acme.Widen(x) }"""
    onnx.save(parser.parse_model(text), tmp_path / "m.onnx")
    options = "-k", "Widen", "--count", 1, "--from", tmp_path / "m.onnx"
    assert cli("vectors", folder / "nodes.yaml", "-o", tmp_path, *options) == 0
    assert cases_in(tmp_path, "Widen_1")[tmp_path / "Widen_1"]["inputs"][0]["dims"] == [
        3,
        777,
    ]


@pytest.mark.slow
def test_the_bench_in_c(tmp_path):
    example, bench = ROOT / "examples/cpp_kernels", tmp_path / "bench"
    flags = "-std=c99", "-Wall", "-Wextra", "-Werror"
    run(tool("cc"), *flags, example / "bench.c", "-o", bench, check=True)
    assert cli("vectors", example / "defs", "-k", "Requantize", "-o", tmp_path) == 0
    folders = sorted(tmp_path.glob("Requantize_*"))
    assert run(bench, *folders, check=True).stdout.count(": 0 of") == 20

    result = max(tmp_path.glob("R*/output_0.bin"), key=lambda path: path.stat().st_size)
    result.write_bytes(bytes(byte ^ 1 for byte in result.read_bytes()))
    assert run(bench, *folders).returncode == 1
