"""Model files, and external data."""

import os
from pathlib import Path

import numpy
import onnx as reference
import pytest
from onnx import TensorProto, numpy_helper

from kit import cli, contents, model_of, python
from nodegen import onnx
from nodegen.execute import run
from nodegen.graph import GraphError, hook_node
from nodegen.onnx import _save

FEEDS = {"x": numpy.ones((2, 2), "float32")}


def save_external(folder, value=1.0):
    model = model_of(
        "k = Constant <value = float[1] {0}> ()  a = Add(x, w)  y = Add(a, k)"
    )
    model.graph.initializer.append(
        numpy_helper.from_array(numpy.full((2, 2), value, "float32"), "w")
    )
    model.graph.node[0].attribute[0].t.CopyFrom(
        numpy_helper.from_array(numpy.float32([10]))
    )
    folder.mkdir()
    options = {"location": "w.bin", "size_threshold": 0, "convert_attribute": True}
    reference.save(model, folder / "m.onnx", save_as_external_data=True, **options)
    return folder / "m.onnx"


def test_external_data_saved_over_its_source_and_elsewhere(tmp_path):
    path = save_external(tmp_path / "a")
    before, module = contents(path.parent), onnx.load(path)
    (tmp_path / "b").mkdir()
    for folder in "aabb":
        onnx.save(module, tmp_path / folder / "m.onnx")
        assert contents(tmp_path / folder) == before
    assert (
        onnx.to_proto(module) == reference.load(path)
        and (run(module, FEEDS)["y"] == 12).all()
    )


def test_a_crash_leaves_the_old_model_and_its_data(tmp_path, monkeypatch):
    old, module = save_external(tmp_path / "a"), onnx.load(
        save_external(tmp_path / "b", 5.0)
    )
    replace = Path.replace
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            Path, "replace", lambda a, b: 1 / 0 if b == old else replace(a, b)
        )
        onnx.save(module, old)
    assert (run(onnx.load(old), FEEDS)["y"] == 12).all() and not list(
        old.parent.glob(".*")
    )
    onnx.save(module, old)
    assert (run(onnx.load(reference.load(old)), FEEDS)["y"] == 16).all()


def test_a_failed_export_leaves_the_file(tmp_path):
    reference.save(model_of("y = Relu(x)"), tmp_path / "m.onnx")
    before, module = contents(tmp_path), onnx.load(tmp_path / "m.onnx")
    next(iter(module.main)).predicate = module.placeholders[0]
    with pytest.raises(GraphError, match="predicate"):
        onnx.save(module, tmp_path / "m.onnx")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "location", ["../a/../secret", "/etc/hostname", "link", "missing", "short"]
)
def test_bad_external_data(tmp_path, location):
    path = save_external(tmp_path / "a")
    (tmp_path / "secret").write_bytes(bytes(99))
    (tmp_path / "a/link").symlink_to(tmp_path / "secret")
    (tmp_path / "a/short").write_bytes(bytes(3))
    model = reference.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    path.write_bytes(model.SerializeToString())
    expected = {"missing": "is missing", "short": "is truncated"}.get(
        location, "leaves the model's folder"
    )
    with pytest.raises(GraphError, match=f"tensor 'w'.*{expected}"):
        onnx.load(path)


def test_save_goes_external_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(_save, "INLINE_LIMIT", 5000)
    module = onnx.load(model_of("y = Relu(x)"))
    module.create_constant("big", numpy.arange(1000.0))
    onnx.save(module, tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx").stat().st_size < 1000
    assert (
        numpy_helper.to_array(reference.load(tmp_path / "m.onnx").graph.initializer[0])[
            999
        ]
        == 999
    )


@pytest.mark.slow
def test_three_gigabytes_stay_on_disk(tmp_path):
    model = model_of("a = Add(x, w0)  b = Add(a, w1)  y = Add(b, w2)")
    for index in range(3):
        tensor = model.graph.initializer.add(
            name=f"w{index}",
            data_type=TensorProto.FLOAT,
            dims=[2**26, 2, 2],
            data_location=TensorProto.EXTERNAL,
        )
        for key, value in {
            "location": "w.bin",
            "offset": index * 2**30,
            "length": 2**30,
        }.items():
            tensor.external_data.add(key=key, value=str(value))
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    (tmp_path / "w.bin").touch()
    os.truncate(tmp_path / "w.bin", 3 * 2**30)
    (tmp_path / "out").mkdir()
    code = """
from nodegen import onnx, graph
module = onnx.load("m.onnx")
onnx.save(module, "again.onnx")
onnx.save(graph.hook_node(module.main, "add").function, "out/cut.onnx")
print(*[line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line])"""
    peak_kilobytes = int(python("-c", code, cwd=tmp_path, check=True).stdout)
    data = tmp_path / "out/cut.onnx.data"
    size = data.stat().st_size
    data.unlink()
    assert peak_kilobytes < 500_000 and size == 2**30


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
@pytest.mark.parametrize("suffix", [".textproto", ".json", ".onnxtxt"])
def test_text_files(tmp_path, suffix):
    path, again = tmp_path / f"m{suffix}", tmp_path / f"again{suffix}"
    reference.save(model_of("y = LeakyRelu <alpha = 0.5> (x)"), path)
    clean = path.read_bytes()
    path.write_bytes(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n"))
    onnx.save(onnx.load(path), again)
    assert again.read_bytes() == clean


@pytest.mark.parametrize("suffix", [".onnx", ".onnxtxt", ".json"])
@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"not a model\n",
        b"\xff" * 9,
        model_of("y = Relu(x)").SerializeToString()[:-9],
    ],
)
def test_a_corrupt_file_gets_one_line(tmp_path, capsys, suffix, data):
    path = tmp_path / f"m{suffix}"
    path.write_bytes(data)
    assert cli("show", path) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert str(path) in line and "not an ONNX model" in line


def test_a_hook_where_the_rank_is_unknown_runs(tmp_path):
    module = onnx.load(model_of("n = NonZero(x)  s = Squeeze(n)  y = Relu(x)"))
    with pytest.warns(UserWarning, match="type and rank of 's'"):
        onnx.save(hook_node(module.main, "squeeze").function, tmp_path / "cut.onnx")
    assert run(onnx.load(tmp_path / "cut.onnx"), FEEDS)["s"].shape == (2, 4)
