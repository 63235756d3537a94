"""Large inline weights stay out of protobuf, and with `lazy` in their file."""

import copy
import gc
import os
import pickle
import shutil
import threading
import tracemalloc
from functools import partial
from pathlib import Path

import numpy
import onnx as reference
import pytest
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper, parser

from nodegen import onnx
from nodegen.cli import main
from nodegen.execute import run
from nodegen.graph import GraphError, extract
from nodegen.passes import simplify

SIZE = 8192
both_ways = pytest.mark.parametrize("lazy", [False, True])


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def weight(seed, name="", size=SIZE):
    data = numpy.random.default_rng(seed).random(size, "float32")
    return numpy_helper.from_array(data, name)


def weighty(seed=0, size=SIZE):
    """A model with weights as an initializer, as an attribute, and as both in bodies."""
    model = parser.parse_model(f"""<ir_version: 10, opset_import: ["": 18]>
        g (float[{size}] x, bool c) => (float[{size}] y) {{
            k = Constant<value = float {{0}}>()  a = Add(x, w)  b = Mul(a, k)
            y = If(c) <
                then_branch = t () => (float[{size}] p) {{ p = Sub(b, v) }},
                else_branch = e () => (float[{size}] q) {{
                    u = Constant<value = float {{0}}>()  q = Add(b, u) }}> }}""")
    graph = model.graph
    graph.initializer.append(weight(seed, "w", size))
    graph.initializer[0].doc_string = "comes after the data"
    graph.initializer[0].data_location = TensorProto.DEFAULT
    graph.node[0].attribute[0].t.CopyFrom(weight(seed + 1, size=size))
    then, otherwise = (attribute.g for attribute in graph.node[-1].attribute)
    then.initializer.append(weight(seed + 2, "v", size))
    otherwise.node[0].attribute[0].t.CopyFrom(weight(seed + 3, size=size))
    return model


def written(model, path="m.onnx"):
    data = model.SerializeToString()
    Path(path).write_bytes(data)
    return data


def saved(module, path="out.onnx"):
    onnx.save(module, path)
    return Path(path).read_bytes()


def peak_of(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@both_ways
def test_an_unedited_model_is_saved_byte_for_byte(lazy):
    data = written(weighty())
    module = onnx.load("m.onnx", lazy=lazy)
    assert saved(module) == data
    assert onnx.to_proto(module).SerializeToString() == data
    onnx.save(module, "out.textproto")
    assert reference.load("out.textproto") == weighty()
    assert saved(onnx.load("out.textproto", lazy=lazy)) == data


@both_ways
@pytest.mark.parametrize("opset", [None, 21])
def test_edits_give_what_they_give_on_a_proto(lazy, opset):
    written(weighty())
    results = []
    for source in ("m.onnx", weighty()):
        module = onnx.load(source, opset=opset, lazy=lazy)
        part = saved(extract(module.main, (), ["b"]))
        simplify(module)
        results.append((part, saved(module)))
    assert results[0] == results[1]


@both_ways
@pytest.mark.parametrize("branch", [False, True])
def test_it_runs(lazy, branch):
    written(weighty())
    w, k, v, u = (numpy_helper.to_array(weight(seed)) for seed in range(4))
    feeds = {"x": numpy.ones(SIZE, "float32"), "c": numpy.array(branch)}
    found = run(onnx.load("m.onnx", lazy=lazy).main, feeds)["y"]
    numpy.testing.assert_allclose(found, (1 + w) * k + (-v if branch else u), atol=1e-6)


@both_ways
@pytest.mark.parametrize("kind", ["INT4", "BFLOAT16", "BOOL", "UINT64", "DOUBLE"])
def test_each_kind_is_read_as_onnx_reads_it(lazy, kind):
    dtype = helper.tensor_dtype_to_np_dtype(getattr(TensorProto, kind))
    array = (numpy.arange(3 * 20001) % 7).astype(dtype).reshape(3, -1)
    model = weighty()
    model.graph.initializer.append(numpy_helper.from_array(array, "extra"))
    data = written(model)
    module = onnx.load("m.onnx", lazy=lazy)
    [found] = (c.payload for c in module.constants if c.name == "extra")
    assert found.dtype == dtype
    assert found.tolist() == array.tolist()
    assert not found.flags.writeable
    assert saved(module) == data


def test_a_lazy_load_holds_no_weights_and_a_plain_one_holds_them_once():
    size = len(written(weighty(size=2**20)))
    onnx.save(onnx.load("m.onnx"), "out.onnx")  # imports what is needed

    def job(lazy):
        module = onnx.load("m.onnx", lazy=lazy)
        arrays = [] if lazy else [constant.payload for constant in module.constants]
        onnx.save(module, "out.onnx")
        return arrays

    assert peak_of(lambda: job(lazy=True)) < 0.2 * size
    assert size * 0.9 < peak_of(lambda: job(lazy=False)) < 1.2 * size


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_a_lazy_module_outlives_a_save_over_its_file(link):
    data, path = written(weighty()), "m.onnx"
    if link:
        link("m.onnx", path := "link.onnx")
    module = onnx.load("m.onnx", lazy=True)
    part = saved(extract(module.main, (), ["a"]), path)
    assert len(part) < len(data) / 3
    assert saved(module, path) == saved(module, path) == saved(module) == data
    feeds = {"x": numpy.zeros(SIZE, "float32")}
    written(weighty(seed=9), "other.onnx")
    os.replace("other.onnx", "m.onnx")
    [found] = run(extract(module.main, (), ["a"]).main, feeds).values()
    assert found.tolist() == numpy_helper.to_array(weight(0)).tolist()


@pytest.mark.parametrize("remove", [os.remove, lambda path: os.rename(path, "old")])
def test_a_lazy_module_outlives_its_path(remove):
    data = written(weighty())
    module = onnx.load("m.onnx", lazy=True)
    remove("m.onnx")
    assert saved(module) == data


def overwrite_keeping_the_time():
    written(weighty(seed=9), "other.onnx")
    shutil.copystat("m.onnx", "other.onnx")
    shutil.copy2("other.onnx", "m.onnx")


@pytest.mark.parametrize(
    "change",
    [
        lambda: written(weighty(seed=9)),
        lambda: os.truncate("m.onnx", 100),
        overwrite_keeping_the_time,
    ],
)
def test_a_write_into_the_file_is_noticed_and_harms_no_plain_load(change):
    data = written(weighty())
    plain, lazy = onnx.load("m.onnx"), onnx.load("m.onnx", lazy=True)
    stamp = os.stat("m.onnx").st_ctime_ns
    while written(weighty(), "clock") and os.stat("clock").st_ctime_ns == stamp:
        pass
    change()
    feeds = {"x": numpy.ones(SIZE, "float32"), "c": numpy.array(True)}
    for use in (
        lambda: lazy.constants[0].payload,
        lambda: saved(lazy),
        lambda: run(lazy.main, feeds),
    ):
        with pytest.raises(GraphError, match=r"m\.onnx has changed since"):
            use()
    assert not Path("out.onnx").exists()
    assert saved(plain) == data


@both_ways
@pytest.mark.slow
def test_copies_outlive_the_module_and_a_pickle_its_file(lazy):
    data = written(weighty())
    module = onnx.load("m.onnx", lazy=lazy)
    copies, stored = [copy.deepcopy(module), module.clone()], pickle.dumps(module)
    del module
    gc.collect()
    assert [saved(module) for module in copies] == [data, data]
    os.truncate("m.onnx", 0)
    assert saved(pickle.loads(stored)) == data
    del copies
    gc.collect()
    assert saved(pickle.loads(stored)) == data


@both_ways
def test_the_pickle_of_a_part_has_only_its_own_weights(lazy):
    data = written(weighty())
    part = extract(onnx.load("m.onnx", lazy=lazy).main, (), ["a"])
    assert len(pickle.dumps(part)) < len(data) / 2


@both_ways
def test_a_damaged_file_is_refused_exactly_if_protobuf_refuses_it(lazy):
    data = written(weighty())
    starts = [data.index(weight(seed).raw_data) for seed in range(4)]
    damaged = [data[:end] for end in (*starts, len(data) // 2, len(data) - 1)]
    for at in (start - back for start in starts for back in range(1, 24, 2)):
        damaged.append(data[:at] + b"\xff" + data[at + 1 :])

    def outcome(load):
        try:
            return onnx.to_proto(load())
        except (ValueError, TypeError):
            return None

    for content in damaged:
        Path("m.onnx").write_bytes(content)
        try:
            model = reference.load("m.onnx", load_external_data=False)
        except DecodeError:
            with pytest.raises(GraphError, match="corrupt"):
                onnx.load("m.onnx", lazy=lazy)
        else:
            expected = outcome(partial(onnx.load, model))
            assert outcome(partial(onnx.load, "m.onnx", lazy=lazy)) == expected


def test_a_pipe_is_read_whole():
    data = weighty().SerializeToString()
    os.mkfifo("pipe.onnx")
    threading.Thread(target=Path("pipe.onnx").write_bytes, args=[data]).start()
    assert saved(onnx.load("pipe.onnx", lazy=True)) == data


def with_new_weights(module):
    """Gives the model a large, a packed, a small and a text constant."""
    four_bits = helper.tensor_dtype_to_np_dtype(TensorProto.UINT4)
    arrays = {
        "large": numpy.arange(6000.0).reshape(2, -1),
        "packed": (numpy.arange(3001) % 16).astype(four_bits),
        "small": numpy.arange(4.0),
        "text": numpy.array(["a"] * 2000, object),
    }
    for name, array in arrays.items():
        module.create_constant(name, array)
    return {name: numpy_helper.from_array(a, name) for name, a in arrays.items()}


def test_new_weights_are_written_as_onnx_writes_them():
    module = onnx.load(weighty())
    expected = list(with_new_weights(module).values())
    assert saved(module) == onnx.to_proto(module).SerializeToString()
    assert reference.load("out.onnx").graph.initializer[1:] == expected


def test_new_weights_are_saved_without_a_copy():
    module = onnx.load(weighty())
    saved(module)
    module.create_constant("new", numpy.ones(2**23, "uint8"))
    assert peak_of(lambda: onnx.save(module, "out.onnx")) < 2**22


def test_folded_views_are_put_in_order_one_at_a_time():
    steps = " ".join(f"y{i} = Transpose(w{i})" for i in range(8))
    outputs = ", ".join(f"float[512, 512] y{i}" for i in range(8))
    header = '<ir_version: 10, opset_import: ["": 18]>'
    model = parser.parse_model(f"{header} g () => ({outputs}) {{ {steps} }}")
    arrays = numpy.random.default_rng(0).random((8, 512, 512), "float32")
    for i, array in enumerate(arrays):
        model.graph.initializer.append(numpy_helper.from_array(array, f"w{i}"))
    module = onnx.load(model)
    simplify(module)
    assert peak_of(lambda: onnx.save(module, "out.onnx")) < arrays.nbytes / 2
    found = {t.name: t.raw_data for t in reference.load("out.onnx").graph.initializer}
    assert found == {f"y{i}": array.T.tobytes() for i, array in enumerate(arrays)}


def test_new_weights_of_a_model_with_external_data_go_to_external_data():
    reference.save(weighty(), "m.onnx", save_as_external_data=True, location="w.bin")
    module = onnx.load("m.onnx", lazy=True)
    assert saved(module) == Path("m.onnx").read_bytes()
    expected = with_new_weights(module)
    onnx.save(module, "out.onnx")
    model = reference.load("out.onnx", load_external_data=False)
    files = {t.name: t.external_data[:1] for t in model.graph.initializer}
    assert {name: entries[0].value for name, entries in files.items() if entries} == {
        "w": "w.bin",
        "large": "out.onnx.data",
        "packed": "out.onnx.data",
    }
    assert model.graph.node[0].attribute[0].t.raw_data == weight(1).raw_data
    for tensor in reference.load("out.onnx").graph.initializer[1:]:
        assert tensor.raw_data == expected[tensor.name].raw_data


@pytest.mark.slow
def test_weights_in_attributes_that_no_definition_has_count_by_their_data(capsys):
    for path, seed in ("a.onnx", 0), ("b.onnx", 0), ("c.onnx", 1):
        model = weighty()
        table = helper.make_attribute("table", weight(seed))
        model.graph.node[1].attribute.append(table)
        model.graph.node.add(
            op_type="Odd", domain="own", output=["o"], attribute=[table]
        )
        data = written(model, path)
        module = onnx.load(path, lazy=True)
        gc.collect()
        assert saved(module) == data
    assert main(["diff", "a.onnx", "b.onnx"]) == 0
    assert main(["diff", "a.onnx", "c.onnx"]) == 1
    report = capsys.readouterr().out
    assert "+ %o = own.Odd(table=" in report
    assert "~ Add %a: table" in report


def test_a_command_may_write_over_its_model():
    written(weighty())
    assert main(["simplify", "m.onnx", "-o", "out.onnx"]) == 0
    assert main(["simplify", "m.onnx", "-o", "m.onnx", "--verify"]) == 0
    assert Path("m.onnx").read_bytes() == Path("out.onnx").read_bytes()


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="it counts descriptors")
def test_dropped_modules_do_not_use_up_the_descriptors():
    written(weighty())
    before = len(os.listdir("/dev/fd"))
    gc.disable()  # as good as so for old objects, in a process that has many
    try:
        for _ in range(200):
            onnx.load("m.onnx", lazy=True)
        assert len(os.listdir("/dev/fd")) < before + 130
    finally:
        gc.enable()
