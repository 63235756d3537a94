"""Old files load as they were meant, and convert up and down."""

import pickle
import warnings
from textwrap import dedent

import numpy
import onnx as reference
import pytest

from kit import assert_lossless, cli, floats, opaque_nodes, python, start
from nodegen import onnx, passes
from nodegen.execute import run
from nodegen.graph import ElemKind, GraphError, TensorType, nested_functions
from nodegen.graph.queries import operations
from partition_kit import stock_run
from versions_kit import chain, install

X = numpy.float32([-9, -1, 0, 1.25, 2, 7])


def expected(x):
    shifted = x - 1.5
    boosted = 8 * numpy.where(shifted > 0, shifted, shifted / 4)
    return numpy.maximum(-0.5 * numpy.maximum(boosted, -3), 0).tolist()


def assert_values(module):
    for x in (X, X[:0]):
        for results in (
            run(module, {"x": x}),
            stock_run(onnx.to_proto(module), {"x": x}),
        ):
            assert len(results) == 3
            assert all(y.tolist() == expected(x) for y in results.values())


def nodes_of(module):
    nodes = (n for f in nested_functions(module.main) for n in operations(f))
    return {n.name: n for n in nodes if n.definition.domain == "com.chip"}


def outline(module):
    return {
        name: (type(node), dict(node.metadata), [v.name for v in node.results])
        for name, node in nodes_of(module).items()
    }


@pytest.fixture
def old(released):
    return onnx.load(released.file, [released.ops])


def test_an_old_file_loads_as_its_own_version(released, old):
    leaky = old.main.node("main_leaky")
    assert type(leaky) is released.ops.v1.LeakyNode and leaky.alpha == 0.25
    assert leaky.kind != released.ops.Kind.LEAKY
    assert_lossless(reference.load(released.file), [released.ops])
    assert_values(old)
    passes.lower(old)
    passes.simplify(old)
    assert not nodes_of(old)
    assert_values(old)


def test_an_old_pickle_opens_as_its_own_version(released):
    module = pickle.loads(released.pickle)
    assert module.main.node("main_boost").side is released.ops.v1.Side.HIGH
    assert_values(module)
    passes.migrate(module, released.ops)
    assert module.opsets["com.chip"] == 3
    assert_values(pickle.loads(pickle.dumps(module)))


def test_up_and_back(released, old):
    ops, before = released.ops, outline(old)
    assert passes.migrate(old, ops) > 0
    assert_values(old)
    new = onnx.load(onnx.to_proto(old), [ops])
    assert new.opsets["com.chip"] == 3 and not opaque_nodes(new)
    nodes = nodes_of(new)
    assert {type(node).__module__ for node in nodes.values()} == {"chip3_ops.nodes"}
    assert (
        nodes["group_boost"].side is ops.Side.HIGH and nodes["then_leaky"].alpha == 0.25
    )
    assert all(outline(new)[name][1:] == rest[1:] for name, rest in before.items())
    assert passes.migrate(new, ops) == 0
    passes.migrate(new, ops, version=1)
    assert_values(new)
    assert outline(onnx.load(onnx.to_proto(new), [ops])) == before


def test_doc_strings_stay(released):
    model = reference.load(released.file)
    for node in model.graph.node:
        node.doc_string = f"About {node.name}."
    module = onnx.load(model, [released.ops])
    passes.migrate(module, released.ops)
    docs = {node.name: node.doc_string for node in onnx.to_proto(module).graph.node}
    assert all(docs[node.name] == node.doc_string for node in model.graph.node)


@pytest.mark.parametrize(
    "make, reason",
    [
        (lambda ops, x: ops.SquareNode(x), "no migration matches it"),
        (lambda ops, x: ops.BoostNode(x, offset=1), "the other version has no Offset"),
        (lambda ops, x: ops.ShiftNode(x, x), "`is_constant(by)` does not hold"),
        (lambda ops, x: ops.ScaleNode(x, factor=2), "from version 2 to 1"),
    ],
)
def test_what_cannot_convert_is_named_and_nothing_changes(released, old, make, reason):
    passes.migrate(old, released.ops)
    node = make(released.ops, old.create_placeholder("z", floats()))
    node.name = "culprit"
    old.main.create_save("extra", old.main.add(node))
    before, nodes = onnx.to_proto(old), list(old.main)
    with pytest.raises(GraphError, match=r"cannot convert \w+ 'culprit'") as caught:
        passes.migrate(old, released.ops, 1)
    assert reason in str(caught.value)
    assert list(old.main) == nodes and onnx.to_proto(old) == before


def test_what_the_dialect_does_not_describe_is_refused(released):
    ops, model = released.ops, reference.load(released.file)
    for version in (0, 4, "1"):
        with pytest.raises(GraphError, match=r"has no version .*; it has 1, 2, 3"):
            passes.migrate(onnx.load(model, [ops]), ops, version)
    with pytest.raises(GraphError, match=r"'main_shift'.*did not load as"):
        passes.migrate(onnx.load(model), ops)
    model.graph.node[0].attribute.append(reference.helper.make_attribute("odd", 1))
    with pytest.raises(GraphError, match="has the attribute odd"):
        passes.migrate(onnx.load(model, [ops]), ops)


def test_a_node_in_a_local_function_must_be_inlined_first(released):
    header = 'opset_import: ["": 21, "com.chip": 1, "own": 1]'
    model = reference.parser.parse_model(f"""<ir_version: 10, {header}>
        g (float[6] x) => (float[6] y) {{ y = own.Layer(x) }}
        <domain: "own", {header}> Layer (a) => (b) {{ b = com.chip.Leaky(a) }}""")
    module = onnx.load(model, [released.ops])
    with pytest.raises(GraphError, match="Leaky in the local function 'Layer'"):
        passes.migrate(module, released.ops)
    onnx.inline_functions(module)
    passes.migrate(module, released.ops)
    assert stock_run(onnx.to_proto(module), {"x": X})["y"][0] == -9 / 4


def test_versions_do_not_mix(released, old):
    ops, f = released.ops, old.main
    from nodegen_ops.onnx import MulNode

    f.create_save("square", f.add(MulNode(f.inputs[0], f.inputs[0])))
    assert [rule.name for rule in ops.RULES] == ["FuseSquare"]
    report = passes.apply_rules(f, ops)
    assert not report.count and "to version 3, with `passes.migrate`" in str(report)
    mixed = old.clone()
    mixed.main.create_save("z", mixed.main.add(ops.LeakyNode(mixed.main.inputs[0])))
    with pytest.raises(GraphError, match="LeakyNode does not exist at opset 1"):
        onnx.to_proto(mixed)
    with pytest.raises(GraphError, match=r"not a node of chip3_ops.v1"):
        passes.migrate(mixed, ops)
    passes.migrate(old, ops)
    assert passes.apply_rules(f, ops).count == 1


def test_old_versions_are_not_imported_until_they_are_needed(released):
    code = (
        "import sys; from chip3_ops import *; import chip3_ops; list(RULES)\n"
        "assert not [m for m in sys.modules if '_ops.v' in m or 'migrations' in m]\n"
        "assert chip3_ops.v2.ScaleNode and 'chip3_ops.v1' not in sys.modules"
    )
    python("-c", code, cwd=released.folder, check=True)


@pytest.mark.slow
def test_a_pytorch_program_keeps_its_version(tmp_path):
    def in_new_process(version, code):
        nodes = install(tmp_path, version) / "nodes.yaml"
        # An operator also binds by its domain.
        nodes.write_text(nodes.read_text().replace("com.chip", "chip"))
        assert cli("build", nodes.parent, "-o", tmp_path / "ops") == 0
        python("-c", f"import ops, torch\n{dedent(code)}", cwd=tmp_path, check=True)
        assert cli("freeze", nodes.parent) == 0

    in_new_process(
        1,
        """
        from nodegen import fx
        class Model(torch.nn.Module):
            def forward(self, x):
                return chip.leaky(x.clone().neg_())
        chip = fx.register(ops)
        torch.export.save(torch.export.export(Model(), (torch.ones(2),)), "old.pt2")
        """,
    )
    in_new_process(
        2,
        """
        from nodegen import execute, fx, passes
        feeds = {"x": torch.ones(2)}
        module = fx.load("old.pt2", [ops])
        assert type(module.main.node("leaky")) is ops.v1.LeakyNode
        passes.migrate(module, ops)
        fx.save(module, "new.pt2")
        assert type(fx.load("new.pt2").main.node("leaky")) is ops.LeakyNode
        for name in ("old.pt2", "new.pt2"):
            [y] = execute.run(fx.load(name), feeds).values()
            assert y.tolist() == [-0.25] * 2
        assert fx.register(ops).leaky(-feeds["x"]).tolist() == [-0.5] * 2
        """,
    )
    command = (
        "convert",
        "new.pt2",
        "-o",
        "back.pt2",
        "--dialect",
        "ops",
        "--to",
        "chip=1",
    )
    done = python("-m", "nodegen", *command, "--verify", cwd=tmp_path, check=True)
    assert "chip: 1 rewrite to version 1" in done.stdout


def test_the_command(released, tmp_path, capsys):
    dialect = "--dialect", released.folder / "chip3_ops"
    up, down = tmp_path / "up.onnx", tmp_path / "down.onnx"
    assert cli("convert", released.file, "-o", up, *dialect, "--verify") == 0
    assert "rewrites to version 3" in capsys.readouterr().out
    assert cli("diff", released.file, up, *dialect, "--list") == 1
    text = capsys.readouterr().out
    assert "MinInt" in text and "Leaky" not in text and "Side" not in text
    assert (
        cli("convert", up, "-o", down, *dialect, "--to", "chip=1", "--opset", 18) == 0
    )
    module = onnx.load(down, [released.ops])
    assert module.opsets == {"": 18, "com.chip": 1}
    assert outline(module) == outline(onnx.load(released.file, [released.ops]))
    assert stock_run(str(down), {"x": X})["grouped"].tolist() == expected(X)
    for arguments, message in (
        ((), "give --dialect or --opset"),
        ((*dialect, "--to", "chips=1"), "did you mean 'chip'"),
        ((*dialect, "--to", "chip=7"), "has no version 7"),
    ):
        assert cli("convert", up, "-o", tmp_path / "no.onnx", *arguments) == 2
        assert (
            message in capsys.readouterr().err and not (tmp_path / "no.onnx").exists()
        )


def test_the_command_keeps_external_weights_and_nodes_across_opsets(released, tmp_path):
    module, f, x = start(floats(2000))
    weight = module.create_constant("w", numpy.arange(2000, dtype="f"))
    f.create_save("y", chain(released.ops.v1, f, weight))
    f.create_save("z", chain(released.ops.v1, f, x))
    first, second, third = (tmp_path / f"{name}.onnx" for name in "abc")
    reference.save(
        onnx.to_proto(f), first, save_as_external_data=True, location="w.bin"
    )
    dialect = "--dialect", released.folder / "chip3_ops"
    assert cli("convert", first, "-o", second, *dialect) == 0
    assert cli("convert", second, "-o", third, *dialect, "--opset", 19) == 0
    assert third.stat().st_size < 8000
    assert len(nodes_of(onnx.load(third, [released.ops]))) == 12
    results = stock_run(str(third), {"x": numpy.zeros(2000, "f")})
    assert results["y"].tolist() == expected(numpy.arange(2000))


WRITES = """
nodes:
  Bump:
    inputs: [X]
    members: {By: int}
    results: {Y: {type: x.type, aliases: X}}
    overwrites: [X]
  Wipe: {inputs: [X], results: {Y: {type: x.type, aliases: X}}, overwrites: [X]}
  Read: {inputs: [X], results: {Y: x.type}}
"""


def test_beside_writes(versions):
    rule = "rules: {R: {match: 'v1.Bump(x, by=n)', replace: 'Bump(x, step=n)', reversible: true}}"
    ops = versions(WRITES, WRITES.replace("By", "Step") + rule)
    module, f, x = start()
    v1 = ops.v1
    for make in (v1.ReadNode, lambda x: v1.BumpNode(x, by=1), v1.ReadNode, v1.WipeNode):
        f.create_save(f"y{len(f.saves)}", f.add(make(x)))
    f.add(v1.BumpNode(x, by=2))
    text = str(f)
    assert passes.migrate(module, ops) == 5
    assert str(f) == text.replace("by=", "step=").replace("By=", "Step=")
    passes.migrate(module, ops, 1)
    assert str(f) == text


PADS = """
from typing import NamedTuple
class Pads(NamedTuple):
    low: int
    high: int
def decode(data): return Pads(*data)
"""
RICH = """
enums: {Round: [Up, Down]}
types: {Pads: {python: .pads.Pads, encode: list, decode: .pads.decode}}
nodes:
  Base:
    abstract: true
    inputs: {X: {}, B: {optional: true}}
    members: {Round: Round, Pads: Pads}
    results: {Y: x.type, Mask: {optional: true}}
  Kept: {extends: Base, modes: [Fast, Slow], extra_results: true}
  Pool: {extends: Base, members: {Old: {type: int, optional: true}}}
"""
RENAME = """
rules:
  Rename:
    match: v1.Pool(x, optional(b), round=round, pads=pads, old=size)
    replace: Pool(x, b, round=round, pads=pads, new=size)
    reversible: true
"""


def test_members_of_a_versions_own_types_and_optional_fields(versions):
    later = RICH.replace("Old", "New") + RENAME
    ops = versions({"nodes.yaml": RICH, "pads.py": PADS}, later)
    v1 = ops.v1
    pads = v1.NODE_DEFS[v1.Kind.POOL].members[1].type.python(1, 2)
    module, f, x = start()
    given = {"round": v1.Round.DOWN, "pads": pads}
    own_type = TensorType(ElemKind.QINT8, (4,), 0.5, 1)
    kept = v1.KeptNode(
        x, mode=v1.KeptNode.Mode.SLOW, y_type=own_type, mask_type=floats(1), **given
    )
    kept.add_extra_result(floats(7))
    for node in (
        kept,
        v1.PoolNode(x, **given),
        v1.PoolNode(x, x, old=3, mask_type=floats(2), **given),
    ):
        f.create_save(f"y{len(f.saves)}", f.add(node).results[0])
    before = onnx.to_proto(module)
    passes.migrate(module, ops)
    kept, bare, full = operations(f)
    assert kept.mode is ops.KeptNode.Mode.SLOW
    assert [v.type for v in kept.results] == [own_type, floats(1), floats(7)]
    assert (bare.b, bare.new, full.b, full.new) == (None, None, x.result, 3)
    for node in (kept, full):
        assert node.round is ops.Round.DOWN and node.pads == (1, 2)
        assert type(node.pads).__module__ == f"{ops.__name__}.helpers.pads"
    passes.migrate(module, ops, 1)
    assert onnx.to_proto(module) == before


def test_a_node_whose_meaning_changed_does_not_go_down_by_its_form(versions):
    first = "nodes: {Gain: {inputs: [X], results: {Y: x.type}, reference: x * 2}}\n"
    rule = "rules: {Halve: {match: v1.Gain(x), replace: 'Gain(onnx.Mul(x, 0.5))'}}"
    ops = versions(first, first.replace("2", "4") + rule)
    module, f, x = start()
    f.create_save("y", f.add(ops.GainNode(x)))
    with pytest.raises(GraphError, match=r"Gain .* no migration matches it"):
        passes.migrate(module, ops, 1)


def test_since_and_until_convert_where_nothing_is_lost(build):
    ops = build("""
        dialect: {name: acme, version: 2}
        nodes:
          Shift:
            inputs: {X: {}, Amount: {since: 2}}
            results: {Y: x.type}
          Twice: {inputs: [X], results: {Y: x.type}}
          Double: {since: 2, inputs: [X], results: {Y: x.type}}
        rules:
          Modernise: {match: Twice(x), replace: Double(x)}
          Widen: {match: Shift(x), replace: "Shift(x, x)"}
        """)
    module, f, x = start()
    module.opsets["acme"] = 1
    shift = f.add(ops.ShiftNode(f.add(ops.TwiceNode(x)), name="shift"))
    report = passes.apply_rules(f, ops)
    assert not report.count and "opset=" not in str(report)
    assert "needs ShiftNode's Amount" in report.misses["Widen"]
    with pytest.raises(GraphError, match=r"'shift'.* Amount, which version 2 requires"):
        passes.migrate(module, ops)
    shift.amount = x
    passes.migrate(module, ops)
    assert passes.apply_rules(f, ops).fired["Modernise"] == 1


def test_a_file_that_is_newer_than_the_dialect_says_so(released):
    model = reference.load(released.file)
    del model.functions[:]
    next(o for o in model.opset_import if o.domain).version = 4
    with pytest.raises(GraphError, match=r"version 4 of 'com.chip', which is newer"):
        run(onnx.load(model, [released.ops]), {"x": X})


DOUBLING = """
dialect: {name: acme, uses: [onnx]}
nodes:
  Scale: {inputs: [X], results: {Y: x.type}, reference: x * 2, expand: "onnx.Mul(x, 2)"}
"""


def test_a_file_keeps_its_meaning_when_an_expansion_changes_without_a_history(build):
    before, after = build(DOUBLING), build(DOUBLING.replace("2", "3"))
    module, f, x = start(floats(6))
    f.create_save("y", f.add(before.ScaleNode(x)))
    f.create_save("c", f.add(before.ScaleNode(module.create_constant("w", X))))
    saved, twice = onnx.to_proto(f), (2 * X).tolist()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert not opaque_nodes(onnx.load(saved, [before]))
    for change in (passes.lower, passes.simplify, onnx.inline_functions):
        with pytest.warns(UserWarning, match="acme.Scale differs from the dialect's"):
            module = assert_lossless(saved, [after])
        change(module)
        assert [y.tolist() for y in run(module, {"x": X}).values()] == [twice] * 2
    assert not opaque_nodes(module)

    with pytest.warns(UserWarning):
        f = onnx.load(saved, [after]).main
        f.create_save("z", f.add(after.ScaleNode(f.inputs[0])))
        both = onnx.to_proto(f)
        assert len(opaque_nodes(onnx.load(both, [after]))) == 2
    results = stock_run(both, {"x": X})
    assert results["y"].tolist() == twice and results["z"].tolist() == (3 * X).tolist()


def test_a_file_keeps_its_meaning_when_only_a_reference_is_left(build):
    after = build(DOUBLING.replace('2, expand: "onnx.Mul(x, 2)"', "3"))
    model = saved_scale(build(DOUBLING))
    with pytest.warns(UserWarning, match="differs"):
        module = onnx.load(model, [after])
    assert run(module, {"x": X})["y"].tolist() == (2 * X).tolist()

    # A definition may still describe a function that another tool wrote.
    [function] = model.functions
    function.output[0] = function.node[-1].output[0] = "scaled"
    assert not opaque_nodes(onnx.load(model, [after]))


def saved_scale(ops, x_type=None, **members):
    _, f, x = start(x_type or floats(6))
    f.create_save("y", f.add(ops.ScaleNode(x, **members)))
    return onnx.to_proto(f)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [ElemKind.FLOAT32, ElemKind.FLOAT64])
@pytest.mark.parametrize("by", [1 / 3, float(numpy.float32(0.1)), 0.98765432101])
def test_a_rounded_member_is_no_change_of_meaning(build, kind, by):
    text = """
        dialect: {name: acme, uses: [onnx]}
        nodes:
          Scale:
            inputs: [X]
            members: {By: float}
            results: {Y: x.type}
            expand: onnx.Add(onnx.Mul(onnx.LeakyRelu(x, alpha=by / 7), by), 1 - by)
        """
    ops = build(text)
    saved = saved_scale(ops, TensorType(kind, (6,)), by=by)
    assert not opaque_nodes(onnx.load(saved, [ops]))
    with pytest.raises(UserWarning, match="differs"):
        onnx.load(saved, [build(text.replace("1 - by", "1.0001 - by"))])


@pytest.mark.filterwarnings("error")
def test_a_functions_external_data_is_no_change_of_meaning(build, tmp_path):
    ops = build(DOUBLING.replace("x, 2", "x, [0.5] * 600"))
    reference.save(
        saved_scale(ops, floats(600)),
        tmp_path / "m.onnx",
        save_as_external_data=True,
        convert_attribute=True,
        location="w.bin",
    )
    assert (tmp_path / "w.bin").stat().st_size >= 2400
    assert not opaque_nodes(onnx.load(tmp_path / "m.onnx", [ops]))


def test_a_call_within_a_function_keeps_its_meaning(build, tmp_path):
    before, after = build(DOUBLING), build(DOUBLING.replace("2", "3"))
    model = saved_scale(before)
    [call] = model.graph.node
    model.functions.add(
        domain="own",
        name="Layer",
        input=["x"],
        output=call.output,
        node=[call],
        opset_import=model.opset_import,
    )
    call.domain, call.op_type = "own", "Layer"
    model.opset_import.add(domain="own", version=1)
    same = onnx.load(model, [before])
    onnx.inline_functions(same)
    assert [type(node) for node in operations(same.main)] == [before.ScaleNode]
    with pytest.warns(UserWarning, match="differs"):
        module = onnx.load(model, [after])
    onnx.inline_functions(module)
    reference.save(model, path := tmp_path / "m.onnx")
    out, dialect = tmp_path / "out.onnx", after.__name__
    assert cli("convert", path, "-o", out, "--dialect", dialect, "--opset", 19) == 0
    for result in (module, onnx.load(out, [after])):
        assert run(result, {"x": X})["y"].tolist() == (2 * X).tolist()


def test_what_a_conversion_would_lose_is_refused(released, versions):
    def refused(model, ops, message):
        module = onnx.load(model, [ops])
        with pytest.raises(GraphError, match=message):
            passes.migrate(module, ops)
        assert onnx.to_proto(module) == model

    model = reference.load(released.file)
    model.graph.node[0].device_configurations.add(configuration_id="two")
    refused(model, released.ops, "'main_shift'.* its device configurations")
    model = reference.load(released.file)
    model.training_info.add().algorithm.node.add(
        op_type="Leaky", domain="com.chip", input=["x"], output=["t"]
    )
    refused(model, released.ops, "Leaky in the training info")
    model = reference.load(released.file)
    next(f for f in model.functions if f.name == "Leaky").node[0].op_type = "Elu"
    with pytest.warns(UserWarning):
        refused(model, released.ops, "Leaky: the model's function for it differs")
    plain = "nodes: {Scale: {inputs: [X], results: {Y: x.type}}}"
    ops = versions(plain, plain)
    model = saved_scale(ops.v1)
    model.functions.add(domain="acme", name="Scale", input=["a"], output=["a"])
    refused(model, ops, "its local function, since it has no `expand`")


def test_a_version_that_was_never_frozen_takes_no_others_meaning(defs, build):
    text = DOUBLING.replace("acme,", "acme, version: 1, history: ../history,")
    assert cli("freeze", defs(text)) == 0
    second = build(defs(text.replace("n: 1", "n: 2")))
    saved = saved_scale(second)
    del saved.functions[:]
    stored = pickle.dumps(onnx.load(saved, [second]))
    third = build(defs(text.replace("n: 1", "n: 3")))
    assert len(opaque_nodes(onnx.load(saved, [third]))) == 1
    second._defs.DIALECT.version = 1
    with pytest.raises(GraphError, match="the pickle has version 2"):
        pickle.loads(stored)


def test_a_new_enum_case_does_not_go_down(versions):
    text = "nodes: {A: {inputs: [X], modes: [Fast], results: {Y: x.type}}}"
    ops = versions(text, text.replace("Fast", "Fast, Slow"))
    module, f, x = start()
    f.create_save("y", f.add(ops.ANode(x, mode=ops.ANode.Mode.SLOW)))
    with pytest.raises(GraphError, match=r"the other version's \w+ has no Slow"):
        passes.migrate(module, ops, 1)


def test_results_that_only_the_file_counts_are_kept(versions):
    text = """
nodes:
  Cut: {inputs: [X], members: {Old: int}, results: {Parts: {variadic: true}}}
"""
    rule = "rules: {R: {match: 'v1.Cut(x, old=n)', replace: 'Cut(x, new=n)', reversible: true}}"
    ops = versions(text, text.replace("Old", "New") + rule)
    module, f, x = start()
    cut = f.add(ops.v1.CutNode(x, old=1, parts_types=[floats(1), floats(3)]))
    for place, part in enumerate(cut.parts):
        f.create_save(f"y{place}", part)
    before = onnx.to_proto(module)
    passes.migrate(module, ops)
    passes.migrate(module, ops, 1)
    assert onnx.to_proto(module) == before


def test_a_function_that_reads_its_attributes_is_compared_as_called(build):
    text = """
        dialect: {name: acme, uses: [onnx]}
        nodes:
          Soft:
            inputs: [X]
            members: {A: float}
            results: {Y: x.type}
            expand: onnx.Elu(x, alpha=a)
        """
    header = 'opset_import: ["": 21, "acme": 1]'
    model = reference.parser.parse_model(
        f"""<ir_version: 10, {header}>
        g (float[6] x) => (float[6] y) {{ t = acme.Soft<A = 2.0>(x) y = acme.Soft<A = 3.0>(t) }}
        <domain: "acme", {header}> Soft <A> (p) => (q) {{ q = Elu<alpha: float = @A>(p) }}"""
    )
    assert not opaque_nodes(onnx.load(model, [build(text)]))
    with pytest.warns(UserWarning, match="differs"):
        onnx.load(model, [build(text.replace("alpha=a", "alpha=2"))])
