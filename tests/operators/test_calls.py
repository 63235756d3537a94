"""Registered operators: their values, gradients, checks and functions."""

import copy
import inspect
import pickle
import pydoc

import onnxruntime
import pytest
import torch
from torch.testing import assert_close

from nodegen import fx
from nodegen.graph import ElemKind, GraphError


def numbers(*shape, grad=True):
    return torch.randn(shape, dtype=torch.float64, requires_grad=grad)


def summary(x, axes):
    return x.mean(axes), x > 0, x + x


# Each has its inputs' shapes, its members, and the same in PyTorch.
DIFFERENTIABLE = {
    "soft_clip": (
        [(3, 4)],
        {"limit": 2.0},
        lambda x, limit: limit * (x / limit).tanh(),
    ),
    "cube": ([(3, 4)], {}, lambda x: x**3),
    "exp": ([()], {}, torch.exp),
    "swish": ([(3, 4)], {}, torch.nn.functional.silu),
    "by_width": ([(3, 4)], {}, lambda x: x / 4),
    "product": ([(3, 1), (3, 4)], {}, torch.mul),
    "affine": ([(3, 4), None, (4,)], {}, lambda x, _, bias: x + bias),
    "joined": (
        [[(3, 2), (3, 4)], [(3, 2)]],
        {"axis": 1},
        lambda a, b, axis: torch.cat(a + b, axis),
    ),
    "summary": ([(3, 4, 2)], {"axes": [0, 2]}, summary),
    "halves": ([(3, 4)], {}, lambda x: list(x.chunk(2, -1))),
}


def made(shapes):
    if isinstance(shapes, list):
        return list(map(made, shapes))
    return None if shapes is None else numbers(*shapes)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_values_and_gradients_are_pytorchs(ops, name):
    shapes, members, expected = DIFFERENTIABLE[name]
    args = made(shapes)
    leaves = [t for t in torch.utils._pytree.tree_leaves(args) if t is not None]

    def outcome(function):
        results = function(*args, **members)
        floats = [t for t in torch.utils._pytree.tree_leaves(results) if t.grad_fn]
        return results, torch.autograd.grad(sum(t.sin().sum() for t in floats), leaves)

    assert_close(outcome(getattr(ops, name)), outcome(expected))


@pytest.mark.slow
@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_opcheck(ops, name):
    shapes, members, _ = DIFFERENTIABLE[name]
    torch.library.opcheck(
        getattr(torch.ops.kernels, name), tuple(made(shapes)), members
    )


@pytest.mark.parametrize(
    ("name", "count", "members"),
    [
        ("round", 1, {"rounding": "HalfUp", "label": "", "cap": 1.0, "step": 2}),
        ("tiled", 1, {"count": 2, "to": torch.float16}),
        ("positive", 1, {}),
        ("transposed", 1, {}),
        ("same", 1, {}),
        ("add_into", 2, {}),
        ("relu_into", 1, {}),
    ],
)
def test_opcheck_without_gradients(ops, name, count, members):
    args = tuple(numbers(3, 4, grad=False) for _ in range(count))
    torch.library.opcheck(getattr(torch.ops.kernels, name), args, members)


def test_members_take_text_cases_and_kinds(ops, package):
    x = torch.tensor([0.45])
    assert ops.round(x) == 0
    for case in ("HalfUp", "HALF_UP", package.Rounding.HALF_UP):
        assert ops.round(x, rounding=case) == 1
    with pytest.raises(GraphError, match="one of 'Down', 'HalfUp', not 'Halfway'"):
        ops.round(x, rounding="Halfway")
    for kind in (torch.float16, ElemKind.FLOAT16):
        assert ops.tiled(x, count=3, to=kind).dtype is torch.float16


def test_any_layout_and_kind(ops):
    x = torch.randn(4, 6)
    for given in (x.t(), x[::2, 1:], x[:1].expand(3, 6), x[:0], x.bfloat16()):
        found = ops.cube(given)
        assert found.is_contiguous()
        assert_close(found, given * given * given)
    assert ops.cube(x.to("meta")).device.type == "meta"
    assert ops.not_(torch.tensor(True)).item() is False


def test_an_overwritten_input_is_changed_and_given_back(ops):
    target, term = torch.zeros(2, 3), torch.ones(3)
    y, total = ops.add_into(target.t()[:, 0], term)
    assert (y.data_ptr(), total) == (target.data_ptr(), 3)
    assert target.tolist() == [[1, 1, 1], [0, 0, 0]]
    target -= 0.5
    assert ops.relu_into(target) is target
    assert target.tolist() == [[0.5] * 3, [0] * 3]


def test_a_result_is_kept_only_if_the_derivative_reads_it(ops):
    x = numbers(3)
    ops.cube(x).relu_().sum().backward()
    assert_close(x.grad, 3 * x.detach() ** 2 * (x > 0))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        ops.exp(x).mul_(2).sum().backward()


def test_the_gradient_of_a_random_node_belongs_to_its_draw(ops):
    x = numbers(200)
    y = ops.dropped(x)
    y.sum().backward()
    assert_close(x.grad, (y != 0).double())


def test_one_tensor_in_two_places_and_an_unused_result(ops):
    x = numbers(3, 2)
    (ops.product(x, x).sum() + ops.summary(x, axes=[0])[2].sum()).backward()
    assert_close(x.grad, 2 * x.detach() + 2)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("meaningless", "neither a `reference` nor an `expand`"),
        ("tabled", "cannot take its member Table, of type tensor"),
        ("keyed", "PyTorch uses the keyword 'keyset' itself"),
        ("given", "its result Y has no type expression"),
    ],
)
def test_a_node_that_cannot_be_an_operator_says_why(ops, name, message):
    assert not hasattr(torch.ops.kernels, name)
    assert message in getattr(ops, name).__doc__
    with pytest.raises(GraphError, match=message):
        getattr(ops, name)(torch.ones(2))


def test_a_missing_gradient_says_why(ops):
    x = numbers(3)
    y = ops.same(x)
    with pytest.raises(
        GraphError, match=r"kernels::same has no gradient: .* derivative"
    ):
        y.sum().backward()
    with pytest.raises(GraphError, match="no gradient, since it overwrites an input"):
        ops.add_into(torch.zeros(3), x)
    [first] = torch.autograd.grad(ops.cube(x).sum(), x, create_graph=True)
    with pytest.raises(GraphError, match="has no second derivative"):
        first.sum().backward()


def test_wrong_arguments_and_wrong_references_are_named(ops):
    with pytest.raises(GraphError, match="is int64; expected one of float32"):
        ops.cube(torch.arange(3))
    with pytest.raises(GraphError, match="% 2 == 0` does not hold"):
        ops.halves(torch.ones(3))
    with pytest.raises(GraphError, match="cannot broadcast"):
        ops.product(torch.ones(3), torch.ones(4))
    with pytest.raises(GraphError, match=r"nodes.yaml:\d+\) gave float32\[2\] for Y"):
        ops.wrong(torch.ones(3))
    with pytest.raises(TypeError, match="missing 1 required keyword-only argument"):
        ops.summary(torch.ones(3))


def test_a_kernel_is_prepared_once_for_its_members_and_kinds(ops, monkeypatch):
    sessions, real = [], onnxruntime.InferenceSession

    def counted(*args, **kwargs):
        sessions.append(args)
        return real(*args, **kwargs)

    monkeypatch.setattr(onnxruntime, "InferenceSession", counted)
    for shape in [(2, 3), (5, 3), (7,), (2, 3)]:
        ops.soft_clip(numbers(*shape), limit=0.77).sum().backward()
    assert len(sessions) == 2
    ops.soft_clip(torch.ones(2), limit=0.77)
    ops.soft_clip(torch.ones(2), limit=0.78)
    assert len(sessions) == 4
    for batch in (2, 3, 4):
        assert ops.by_width(torch.ones(batch, 10))[0, 0] == pytest.approx(0.1)
    assert len(sessions) == 5


def test_help_shows_signatures_and_docs(ops):
    page = pydoc.render_doc(ops, renderer=pydoc.plaintext)
    assert "soft_clip(x: torch.Tensor, *, limit: float = 1.5) -> torch.Tensor" in page
    assert "Squeezes its input into (-limit, limit)." in page
    assert "rounding: Literal['Down', 'HalfUp'] = 'Down'" in page
    assert inspect.signature(ops.affine).parameters["bias"].default is None


def test_registering_again_copying_and_pickling_give_the_same(ops, package):
    assert fx.register(package) is fx.register("kernels_ops") is ops
    for item in (ops, ops.cube):
        assert copy.deepcopy(item) is pickle.loads(pickle.dumps(item)) is item


REBUILT = """
    dialect: {name: rebuilt}
    nodes:
      Shift: {inputs: [%s], results: {Y: x.type}, reference: x + %d}
    """


def test_a_package_that_is_built_again_takes_its_operators_over(build):
    x = torch.zeros(())
    first = fx.register(build(REBUILT % ("X", 1)))
    assert first.shift(x) == 1
    assert fx.register(build(REBUILT % ("X", 2))).shift(x) == first.shift(x) == 2
    assert fx.register(build(REBUILT % ("X, Z", 3))).shift(x, x) == 3
    with pytest.raises(GraphError, match="has been defined anew"):
        first.shift(x)


OWN_CODE = """
    dialect: {name: own_%s, uses: [onnx], imports: [own_helpers]}
    nodes:
      Flip:
        inputs: [A, B]
        results: {Y: a.type}
        methods: |
          def is_even(self):
              return self.a.dims == self.b.dims
        expand: onnx.Neg(a) if %s else onnx.Identity(a)
      Outer: {inputs: [A, B], results: {Y: a.type}, expand: "Flip(a, b)"}
    """


@pytest.mark.parametrize(
    ("name", "condition"),
    [("method", "self.is_even()"), ("module", "own_helpers.is_even(a, b)")],
)
def test_python_of_ones_own_reads_real_sizes(build, tmp_path, name, condition):
    helpers = "def is_even(a, b):\n    return a.dims == b.dims\n"
    (tmp_path / "own_helpers.py").write_text(helpers)
    ops = fx.register(build(OWN_CODE % (name, condition)))
    for size, sign in [(3, -1), (2, 1)]:
        x = numbers(3)
        y = ops.outer(x, numbers(size))
        assert_close(y, sign * x)
        assert torch.autograd.grad(y.sum(), x)[0].tolist() == [sign] * 3


def test_a_gradient_that_would_be_wrong_is_refused(ops):
    x = numbers(3)
    target = x * 2
    with pytest.raises(GraphError, match="no gradient, since it overwrites an input"):
        torch.ops.kernels.relu_into(target)
    assert_close(target, x * 2)
    with pytest.raises(GraphError, match="Cube has no derivative in forward mode"):
        torch.func.jvp(ops.cube, (x.detach(),), (x.detach(),))


def test_a_write_under_no_grad_is_noticed_by_autograd(ops):
    y = numbers(3).exp()
    with torch.no_grad():
        ops.relu_into(y)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()
