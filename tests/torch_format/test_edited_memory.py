"""After an edit, outputs share memory as they did, and strides that matter are kept."""

import importlib
import itertools
import pickle

import pytest
import torch

from nodegen import Builder, fx
from nodegen.execute import _torch, run
from nodegen.graph import GraphError, hook_node
from nodegen.passes import apply_rules, eliminate_dead_code, merge_duplicates

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

RULES = """
dialect: {name: careless, uses: [aten]}
rules:
  NoClone: {match: aten.Clone(x), replace: x}
  NoContiguous: {match: aten.Contiguous(x), replace: x}
  Swapped:
    match: aten.Maximum(a, b)
    replace: aten.Neg(aten.Minimum(aten.Neg(b), aten.Neg(a)))
"""


@pytest.fixture(scope="module")
def careless(tmp_path_factory):
    folder = tmp_path_factory.mktemp("careless")
    (folder / "nodes.yaml").write_text(RULES)
    Builder().load(folder / "nodes.yaml").write(folder / "careless")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("careless")


class Model(torch.nn.Module):
    def __init__(self, step):
        super().__init__()
        self.register_buffer("state", torch.ones(2, 3))
        self.step = step

    def forward(self, x):
        return self.step(self.state, x)


def example(rows=2):
    return torch.arange(rows * 3.0).reshape(rows, 3)


def export(step, **options):
    return torch.export.export(Model(step), (example(),), **options)


def saved(function, folder):
    _torch.save(function, folder / "out.pt2", lambda: {"x": example().numpy()})
    return torch.export.load(folder / "out.pt2")


def observed(model, rows=2):
    """The outputs' values and strides, and what each shares its memory with."""
    x = example(rows)
    outputs = model(x)
    held = {"x": x, **dict(model.named_buffers())}
    memory = [output.untyped_storage().data_ptr() for output in outputs]
    return {
        "values": [output.tolist() for output in outputs],
        "strides": [output.stride() for output in outputs],
        "each other": [a == b for a, b in itertools.combinations(memory, 2)],
        "others": [
            [name for name, t in held.items() if t.untyped_storage().data_ptr() == at]
            for at in memory
        ],
    }


def assert_like_the_model(function, step, folder):
    expected = observed(Model(step))
    outputs = run(function, {"x": example().numpy()}).values()
    assert [output.tolist() for output in outputs] == expected["values"]
    assert observed(fx.to_graph_module(function)) == expected
    assert observed(saved(function, folder).module()) == expected


def calls(graph):
    return [node.target for node in graph.nodes if node.op == "call_function"]


def twice_with_views(state, x):
    a, b = x + 1, x + 1
    return a, a[0], b.t(), b, b[0]


def twice_and_repeated(state, x):
    a, b = x + 1, x + 1
    return a, a, b, b


def twice_in_pieces(state, x):
    return *(x + 1).unbind(), *(x + 1).unbind()


def twice_in_a_body(state, x):
    def both(x):
        return x + 1, x + 1

    return torch.cond(x.sum() > 0, both, lambda x: (x + 2, x + 3), (x,))


def like_the_new_state(state, x):
    result = state + x
    state.add_(x)
    return (result,)


def copied_by_reshape(state, x):
    return (x + 1).t().reshape(-1), x + 1


def with_its_views(state, x):
    y = x + 1
    return y, y, y[0], y.reshape(-1), y.t().reshape(-1), x, x.t(), state[1]


@pytest.mark.parametrize(
    "step",
    [
        lambda state, x: (x + 1, x + 1),
        lambda state, x: ((x + 1).t(), x + 1),
        twice_with_views,
        twice_and_repeated,
        twice_in_pieces,
        twice_in_a_body,
        copied_by_reshape,
    ],
)
def test_merged_outputs_share_only_what_they_shared(step, tmp_path):
    function = fx.load(export(step)).main
    assert merge_duplicates(function)
    assert_like_the_model(function, step, tmp_path)


def test_an_output_does_not_become_the_state_that_it_equals(tmp_path):
    function = fx.load(export(like_the_new_state).run_decompositions()).main
    assert merge_duplicates(function) == 1
    assert_like_the_model(function, like_the_new_state, tmp_path)


def test_a_file_and_a_pickle_remember_which_outputs_are_apart(tmp_path):
    torch.export.save(export(twice_with_views), tmp_path / "in.pt2")
    module = pickle.loads(pickle.dumps(fx.load(tmp_path / "in.pt2").clone()))
    assert merge_duplicates(module.main)
    assert_like_the_model(module.main, twice_with_views, tmp_path)


def test_an_output_that_is_redirected_to_an_input_is_a_copy(tmp_path):
    def step(state, x):
        return (x * 1,)

    function = fx.load(export(step)).main
    function.node("mul").results[0].replace_all_uses_with(function.inputs[0].result)
    eliminate_dead_code(function)
    assert_like_the_model(function, step, tmp_path)


def view_of_an_output(state, x):
    y = (x + 1).t().contiguous()
    return y, y.view(-1)


def view_after_a_write(state, x):
    return ((x - 2).relu_().t().contiguous().view(-1),)


def view_in_a_body(state, x):
    def flat(x):
        return (x.t().contiguous().view(-1) + 1,)

    return torch.cond(x.sum() > 0, flat, lambda x: (x.view(-1) + 2,), (x,))


@pytest.mark.parametrize(
    "step",
    [
        lambda state, x: (x.clone(), state.clone()),
        lambda state, x: (x.clone()[0], x[0]),
        lambda state, x: (x[:, :2].clone(),),
        lambda state, x: (x.t().contiguous(),),
        lambda state, x: (x.t().contiguous().sin(),),
        lambda state, x: (x.t().contiguous().view(-1) + 1,),
        lambda state, x: (x.t().contiguous().sin().view(-1),),
        lambda state, x: (x.t().contiguous().as_strided((2, 2), (1, 2)) + 1,),
        view_of_an_output,
        view_after_a_write,
        view_in_a_body,
    ],
)
def test_a_dropped_copy_is_made_where_it_would_show(careless, step, tmp_path):
    function = fx.load(export(step)).main
    assert apply_rules(function, careless).count
    assert_like_the_model(function, step, tmp_path)


def test_strides_are_restored_for_any_size_of_a_dynamic_dim(careless, tmp_path):
    def step(state, x):
        y = x.t().contiguous()
        return y.view(-1) + 1, y.sin().t()

    function = fx.load(export(step, dynamic_shapes=[{0: torch.export.Dim("n")}])).main
    assert apply_rules(function, careless).count == 1
    expected = observed(Model(step), rows=5)
    assert observed(fx.to_graph_module(function), rows=5) == expected
    assert observed(saved(function, tmp_path).module(), rows=5) == expected


def test_a_dropped_copy_that_nothing_shows_stays_dropped(careless):
    function = fx.load(export(lambda state, x: (x.t().contiguous().sum(),))).main
    assert apply_rules(function, careless).count == 1
    ops = torch.ops.aten
    assert calls(fx.to_graph_module(function).graph) == [ops.t.default, ops.sum.default]


def test_a_view_that_is_written_to_is_never_taken_of_a_copy():
    def step(state, x):
        y = x.t().contiguous()
        y.view(-1).add_(1)
        return (y * 2,)

    function = fx.load(export(step)).main
    copy = function.node("contiguous")
    copy.results[0].replace_all_uses_with(copy.inputs[0])
    with pytest.raises(RuntimeError, match="view size is not compatible"):
        fx.to_graph_module(function)(example())


@pytest.mark.parametrize("is_from_file", [False, True])
@pytest.mark.parametrize("step", [with_its_views, twice_with_views, view_of_an_output])
def test_an_unedited_program_gains_no_copy(step, is_from_file, tmp_path):
    source = program = export(step)
    if is_from_file:
        source = tmp_path / "in.pt2"
        torch.export.save(program, source)
    function = fx.load(source).main
    assert calls(fx.to_graph_module(function).graph) == calls(program.graph)
    assert calls(saved(function, tmp_path).graph) == calls(program.graph)
    assert_like_the_model(function, step, tmp_path)


def test_the_outputs_of_a_hook_are_not_copied():
    function = fx.load(export(lambda state, x: (x.t().sin(),))).main
    hooked = hook_node(function, "t", hook_inputs=True).function
    assert calls(fx.to_graph_module(hooked).graph) == [torch.ops.aten.t.default]


def _reshaped(y):
    y.reshape(-1).add_(1)
    return y * 1


def _addressed(y):
    y.as_strided([2], [1]).zero_()
    return y * 1


def _swapped(then, is_transposed, careless):
    class Maximum(torch.nn.Module):
        def forward(self, a, b):
            operands = (b.t(), a) if is_transposed else (a, b.t())
            return then(torch.maximum(*operands))

    inputs = torch.arange(9.0).reshape(3, 3), torch.full((3, 3), 2.0)
    module = fx.load(torch.export.export(Maximum(), inputs))
    assert apply_rules(module, careless.RULES).count >= 1
    return module, inputs, Maximum()(*inputs)


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("then", [_reshaped, _addressed])
def test_a_write_reaches_what_it_did_after_new_strides(then, is_transposed, careless):
    module, (a, b), expected = _swapped(then, is_transposed, careless)
    assert torch.equal(fx.to_graph_module(module)(a, b)[0], expected)
    [found] = run(module, {"a": a, "b": b}).values()
    assert found.tolist() == expected.tolist()


@pytest.mark.parametrize("then", [_reshaped, _addressed])
def test_strides_that_no_example_can_vouch_for_are_refused(then, careless):
    module, _, _ = _swapped(then, False, careless)
    with pytest.raises(GraphError, match="depends on the strides"):
        fx.to_graph_module(pickle.loads(pickle.dumps(module)))
