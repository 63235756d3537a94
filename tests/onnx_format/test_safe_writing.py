"""A write harms no file that a model needs, and what it writes loads again."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy
import onnx as reference
import pytest
from onnx import TensorProto, numpy_helper

from kit import contents, model_of, python
from nodegen import onnx
from nodegen._files import Stage, replace_file
from nodegen.graph import GraphError

WEIGHTS = [[1, 2], [3, 4]]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_with_data(path, values=WEIGHTS):
    model = model_of("y = Add(x, w)")
    model.graph.initializer.append(numpy_helper.from_array(numpy.float32(values), "w"))
    Path(path).parent.mkdir(exist_ok=True)
    reference.save(
        model, path, save_as_external_data=True, location="w.bin", size_threshold=0
    )


def weights_in(path):
    return onnx.load(path).constants[0].payload.tolist()


def make_hub_cache():
    save_with_data("snapshot/m.onnx")
    os.mkdir("blobs")
    for name, blob in (("m.onnx", "1"), ("w.bin", "2")):
        os.rename(f"snapshot/{name}", f"blobs/{blob}")
        os.symlink(f"../blobs/{blob}", f"snapshot/{name}")


@pytest.mark.parametrize("target", ["snapshot/m.onnx", "snapshot/new.onnx", "new.onnx"])
def test_a_model_from_a_cache_of_links_is_saved_anywhere(target):
    make_hub_cache()
    blobs = contents(Path("blobs"))
    onnx.save(onnx.load("snapshot/m.onnx"), target)
    assert weights_in(target) == weights_in("snapshot/m.onnx") == WEIGHTS
    assert contents(Path("blobs")) == blobs


def test_a_model_written_through_a_link_loads_by_both_names():
    save_with_data("source/m.onnx")
    save_with_data("real/m.onnx", [[0, 0], [0, 0]])
    os.symlink("real/m.onnx", "link.onnx")
    onnx.save(onnx.load("source/m.onnx"), "link.onnx")
    assert os.path.islink("link.onnx")
    assert weights_in("link.onnx") == weights_in("real/m.onnx") == WEIGHTS


@pytest.mark.parametrize("obstacle", ["dangling link", "folder", "link to the data"])
def test_data_gets_another_name_where_its_own_is_unusable(obstacle):
    save_with_data("source/m.onnx")
    os.mkdir("out")
    if obstacle == "folder":
        os.mkdir("out/w.bin")
    else:
        os.symlink("../source/w.bin" if "data" in obstacle else "../gone", "out/w.bin")
    onnx.save(onnx.load("source/m.onnx"), "out/m.onnx")
    assert weights_in("out/m.onnx") == WEIGHTS
    assert not os.path.exists("gone")


@pytest.mark.parametrize("target", ["w.bin", "link"])
def test_the_sources_data_is_kept_even_if_the_module_no_longer_reads_it(target):
    save_with_data("m.onnx")
    os.symlink("w.bin", "link")
    module = onnx.load("m.onnx")
    next(iter(module.main)).b = module.placeholders[0]
    with pytest.raises(GraphError, match="holds the model's weights"):
        onnx.save(module, target)
    assert weights_in("m.onnx") == WEIGHTS


@pytest.mark.parametrize(
    "use",
    [lambda m: m.constants[0].payload, onnx.to_proto, lambda m: onnx.save(m, "n.onnx")],
)
def test_data_that_changed_after_loading_is_refused(use):
    save_with_data("other/m.onnx", [[7, 7], [7, 7]])
    save_with_data("m.onnx")
    module = onnx.load("m.onnx")
    os.replace("other/w.bin", "w.bin")
    with pytest.raises(GraphError, match="changed since the model was loaded"):
        use(module)


def test_a_proto_without_its_path_is_saved_only_beside_its_data():
    save_with_data("a/m.onnx")
    module = onnx.load(reference.load("a/m.onnx", load_external_data=False))
    with pytest.raises(GraphError, match=r"w\.bin is missing"):
        onnx.save(module, "m.onnx")
    onnx.save(module, "a/again.onnx")
    assert weights_in("a/again.onnx") == WEIGHTS


def test_external_tensors_without_lengths_share_a_file():
    Path("w.bin").write_bytes(numpy.int16([1, 2, 3]).tobytes())
    model = model_of("y = Relu(x)")
    for index in range(3):
        tensor = model.graph.initializer.add(
            name=f"w{index}",
            data_type=TensorProto.INT16,
            data_location=TensorProto.EXTERNAL,
        )
        tensor.external_data.add(key="location", value="w.bin")
        tensor.external_data.add(key="offset", value=str(2 * index))
    Path("m.onnx").write_bytes(model.SerializeToString())
    assert [c.payload for c in onnx.load("m.onnx").constants] == [1, 2, 3]


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
@pytest.mark.parametrize(
    ("array", "note", "fits"),
    [
        (numpy.float32([1 / 3]), None, True),
        (numpy.complex64([1 + 2j]), None, False),
        (numpy.float32([1]), "kept", False),
    ],
)
def test_onnx_syntax_is_kept_while_it_holds_everything(array, note, fits):
    reference.save(model_of("[relu] y = Relu(x)"), "m.onnxtxt")
    module = onnx.load("m.onnxtxt")
    module.create_constant("c", array)
    if note:
        module.main.node("relu").metadata["note"] = note
    onnx.save(module, "m.onnxtxt")
    loaded = onnx.load("m.onnxtxt")
    assert loaded.constants[0].payload == array
    assert loaded.main.node("relu").metadata.get("note") == note
    assert ("=>" in Path("m.onnxtxt").read_text()) == fits


@pytest.mark.parametrize("name", ["m.json", "m.textproto"])
def test_text_refuses_the_fields_that_it_would_drop(name):
    model = model_of("y = Relu(x)")
    model.MergeFromString(b"\xf8\x7f\x01")
    with pytest.raises(GraphError, match="does not know"):
        onnx.save(onnx.load(model), name)
    assert not os.listdir()


def test_the_next_write_clears_what_a_killed_one_left():
    save_with_data("source/m.onnx")
    os.mkdir("out")
    code = """
import os
from nodegen import onnx
os.fsync = lambda descriptor: os.kill(os.getpid(), 9)
onnx.save(onnx.load("source/m.onnx"), "out/m.onnx")"""
    assert python("-c", code).returncode == -signal.SIGKILL
    assert len(os.listdir("out")) == 3
    replace_file(Path("out/other"), b"")
    assert os.listdir("out") == ["other"]


def test_a_write_leaves_the_files_of_one_that_is_under_way():
    with Stage() as stage:
        stage.path_for(Path("slow")).write_bytes(b"slow")
        replace_file(Path("quick"), b"quick")
    assert contents(Path()) == {"slow": b"slow", "quick": b"quick"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "show m.onnx -o out.dot",
        "hook m.onnx y -o out.npz",
        "hook m.onnx y -o out.onnx",
        "docs glow -o out.md",
        "schema -o out.json",
    ],
)
def test_a_full_disk_leaves_the_old_output_and_names_it(command):
    reference.save(model_of("y = Relu(x)"), "m.onnx")
    out = Path(command.split()[-1])
    out.write_bytes(b"old")
    before = contents(Path())
    done = subprocess.run(
        [sys.executable, "-B", "-m", "nodegen", *command.split()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert f"{out}: File too large" in done.stderr
    assert contents(Path()) == before


def test_a_pipe_is_written_to_and_not_replaced():
    done = python("-m", "nodegen", "schema", "-o", "/dev/stdout", check=True)
    assert "nodegen definitions" in done.stdout
