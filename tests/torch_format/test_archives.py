"""Opening a .pt2 file runs no code, and saving one loses and leaks nothing."""

import collections
import dataclasses
import io
import json
import pickle
import sys
import zipfile
from pathlib import Path

import pytest
import torch
from torch.export import Dim
from torch.export.pt2_archive._package import package_pt2

from kit import cli
from nodegen import fx
from nodegen.graph import GraphError, extract
from nodegen.passes import eliminate_dead_code

pytestmark = pytest.mark.filterwarnings(
    "ignore::FutureWarning", "ignore:No complete tensor"
)
X = torch.ones(4, 2)
CODE = "open('ran', 'w')"
SECRET = 4321.5


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.ones(2))

    def forward(self, x, *, more):
        with torch.no_grad():
            return x * self.gain + more if x.shape[0] % 2 == 0 else x


@pytest.fixture(scope="module")
def records():
    shapes = {"x": {0: Dim.AUTO}, "more": None}
    program = torch.export.export(Model(), (X,), {"more": X[0]}, dynamic_shapes=shapes)
    buffer = io.BytesIO()
    torch.export.save(program, buffer, extra_files={"labels.txt": "cat"})
    with zipfile.ZipFile(buffer) as archive:
        return {n.partition("/")[2]: archive.read(n) for n in archive.namelist()}


def write(records):
    with zipfile.ZipFile("a.pt2", "w") as archive:
        for name, data in records.items():
            archive.writestr(f"a/{name}", data)


class Runs:
    def __reduce__(self):
        return eval, (CODE,)


def pickled():
    buffer = io.BytesIO()
    torch.save(((Runs(),), {}), buffer)
    return buffer.getvalue()


def replacing(old, new, name="models/model.json"):
    def change(records):
        assert old.encode() in records[name]
        return {name: records[name].replace(old.encode(), new.encode())}

    return change


def in_program(change):
    def changed(records):
        program = json.loads(records["models/model.json"])
        change(program, program["graph_module"])
        return {"models/model.json": json.dumps(program)}

    return changed


def sized(text):
    quoted = json.dumps(text)[:-1]
    return replacing('"expr_str": "', f'"expr_str": {quoted}", "old": "')


def looking_up(program, module):
    key = {"__enum__": True, "fqn": "os:environ", "name": "PATH"}
    spec = {"type": "builtins.dict", "context": json.dumps([key]), "children_spec": []}
    module["module_call_graph"][0]["signature"]["out_spec"] = json.dumps([1, spec])


def importing(program, module):
    context = {"default_factory_module": "planted", "default_factory_name": "x"}
    spec = {"type": "collections.defaultdict", "context": context, "children_spec": []}
    module["module_call_graph"][0]["signature"]["out_spec"] = json.dumps([1, spec])


def calling(program, module):
    module["graph"]["nodes"][-1]["inputs"][1]["arg"] = {
        "as_operator": "torch.os.system"
    }


WEIGHTS = "data/weights/model_weights_config.json"
UNSAFE = {
    "example inputs": lambda _: {"data/sample_inputs/model.pt": pickled()},
    "old weights": lambda _: {"data/weights/model.pt": pickled()},
    "pickled weight": replacing('"use_pickle": false', '"use_pickle": true', WEIGHTS),
    "object": replacing("weight_0", "opaque_obj_0", WEIGHTS),
    "second program": lambda records: {
        "models/two.json": records["models/model.json"],
        "data/sample_inputs/two.pt": pickled(),
    },
    "compiled code": lambda _: {"data/aotinductor/model/a.so": b""},
    "size": replacing('"expr_str": "', f'"expr_str": "{CODE} and '),
    "size as text": replacing("Symbol(", f'Max(\\"{CODE}\\", 1) + Symbol('),
    "size on two lines": sized(f"Max(1, Symbol('a\\\n')) #'), {CODE})"),
    "size with a function": sized("ImmutableMatrix(1, 1, print)"),
    "key": in_program(looking_up),
    "guard": in_program(lambda program, _: program["guards_code"].append(CODE)),
    "input's name": replacing('"name": "x"', f'"name": "x={CODE}"'),
    "parameter's name": replacing('["x", "more"]', f'["x", "more={CODE}"]'),
    "keyword": replacing('\\\\\\"more', '\\\\\\"more=open(chr(114))'),
    "weight's name": replacing('"gain"', f'"a\\"+{CODE}+\\""'),
    "module": in_program(importing),
    "function": in_program(calling),
    "file": replacing("aten.mul.Tensor", "aten.from_file.default"),
    "file by a detour": replacing(
        "ops.aten.mul.Tensor", "_ops.ops.aten.from_file.default"
    ),
}


@pytest.mark.parametrize("change", UNSAFE.values(), ids=UNSAFE)
def test_what_could_run_code_is_refused(change, records):
    Path("planted.py").write_text(CODE)
    write(records | change(records))
    with pytest.raises(GraphError, match=r"could run code.*--trust"):
        fx.load("a.pt2")
    assert not Path("ran").exists() and "planted" not in sys.modules


Pair = collections.namedtuple("Pair", "a b")
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="archives.Pair")


def test_a_trusted_file_opens(capsys):
    class First(torch.nn.Module):
        def forward(self, pair):
            return pair.a + pair.b

    torch.export.save(torch.export.export(First(), (Pair(X, X + 1),)), "a.pt2")
    assert cli("show", "a.pt2") == 2 and "pickled" in capsys.readouterr().err
    assert cli("show", "a.pt2", "--trust") == 0
    assert len(fx.load("a.pt2", trust=True).main.inputs) == 2


def test_the_class_of_a_result_need_not_be_imported(monkeypatch):
    @dataclasses.dataclass
    class Scores:
        logits: torch.Tensor

    class Scoring(torch.nn.Module):
        def forward(self, x):
            return Scores(x.neg())

    torch.export.register_dataclass(Scores, serialized_type_name="library.Scores")
    torch.export.save(torch.export.export(Scoring(), (X,)), "a.pt2")
    known = torch.utils._pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE
    with monkeypatch.context() as patch:
        patch.delitem(known, "library.Scores")
        assert cli("simplify", "a.pt2", "-o", "b.pt2", "--verify") == 0
        assert cli("diff", "a.pt2", "b.pt2") == 0
        assert "library.Scores" not in known
    assert torch.equal(torch.export.load("b.pt2").module()(X).logits, -X)


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {n.partition("/")[2]: archive.read(n) for n in archive.namelist()}


def test_other_files_stay_in_the_archive(records):
    write(records | {"LICENSE": b"\xff free"})
    assert cli("simplify", "a.pt2", "-o", "b.pt2") == 0
    assert cli("cut", "a.pt2", "-o", "c.pt2") == 0
    fx.save(pickle.loads(pickle.dumps(fx.load("a.pt2"))), "d.pt2")
    for path in ("b.pt2", "c.pt2", "d.pt2"):
        files = {"labels.txt": ""}
        torch.export.load(path, extra_files=files)
        assert files == {"labels.txt": "cat"}
        assert contents(path)["LICENSE"] == b"\xff free"


def test_a_save_that_would_lose_another_program_is_refused():
    program = torch.export.export(torch.nn.Linear(2, 2), (X,))
    package_pt2("a.pt2", exported_programs={"model": program, "decoder": program})
    module = fx.load("a.pt2")
    with pytest.raises(GraphError, match="the program 'decoder', which would be lost"):
        fx.save(module, "a.pt2")
    fx.save(extract(module), "part.pt2")
    assert sum(name.startswith("models/") for name in contents("part.pt2")) == 1


class Shared(torch.nn.Module):
    """All its tensors are views of one block, whose last two columns are secret."""

    def __init__(self):
        super().__init__()
        self.block = torch.arange(24.0).reshape(4, 6)
        self.block[:, 4:] = SECRET
        self.front = torch.nn.Parameter(self.block[:, :2])
        self.register_buffer("counts", self.block[1:, 1:3])
        self.register_buffer("repeated", self.block[0, 2:4].expand(4, 2))
        self.register_buffer("none", self.block[:0])
        self.back = torch.nn.Parameter(self.block[:, 4:])

    def forward(self, x):
        self.counts.add_(1)
        inner = x * self.front + self.repeated + self.none.sum()
        return inner.neg() * self.back


def has_secret(path):
    secret = torch.tensor(SECRET).numpy().tobytes()
    return any(secret in data for data in contents(path).values())


def test_a_file_has_no_bytes_of_a_weight_that_it_lost():
    model = Shared()
    with torch.no_grad():
        module = fx.load(torch.export.export(model, (model.block[:, 2:4],)))
    fx.save(module, "whole.pt2")
    assert len(fx.load("whole.pt2").main.inputs) == 1
    module.main.saves[0].input = module.main.node("neg")
    eliminate_dead_code(module)
    fx.save(module, "front.pt2")
    assert has_secret("whole.pt2") and not has_secret("front.pt2")
    with torch.no_grad():
        found = torch.export.load("front.pt2").module(check_guards=False)(X)
        assert torch.equal(found, Shared()(X) / SECRET)


def test_a_part_that_reads_a_shared_block_by_strides_is_refused():
    class Strided(Shared):
        def forward(self, x):
            return (x + self.front.as_strided([4, 2], [6, 1])) * self.back

    part = extract(fx.load(torch.export.export(Strided(), (X,))), outputs=["add"])
    with pytest.raises(GraphError, match="'front' is read by strides"):
        fx.save(part, "part.pt2")


def test_your_own_nodes_are_saved_as_operators(build):
    package = build("""
        dialect: {name: saved_ops, uses: [aten]}
        nodes:
          Twice: {inputs: [X], results: {Y: x.type}, reference: x + x}
        """)
    module = fx.load(torch.export.export(torch.nn.ReLU(), (X,)))
    f = module.main
    f.saves[0].input = f.add(package.TwiceNode(f.node("relu")), f.saves[0])
    fx.save(module, "a.pt2")
    assert torch.equal(torch.export.load("a.pt2").module()(X), 2 * X)
    assert isinstance(fx.load("a.pt2").main.node("twice"), package.TwiceNode)
