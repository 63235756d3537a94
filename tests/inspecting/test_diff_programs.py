"""`nodegen diff` on PyTorch programs."""

import pytest

from kit import cli

torch = pytest.importorskip("torch")
# PyTorch says this when it saves a transposed weight.
pytestmark = pytest.mark.filterwarnings("ignore:No complete tensor")


class Model(torch.nn.Module):
    def __init__(self, forward, name="weight", scale=1.0, is_buffer=False):
        super().__init__()
        self.run, self.name = forward, name
        weight = torch.arange(12.0).reshape(4, 3).T * scale
        if is_buffer:
            self.register_buffer(name, weight)
        else:
            self.register_parameter(name, torch.nn.Parameter(weight))

    def forward(self, x):
        return self.run(x, getattr(self, self.name))


@pytest.fixture
def diff(tmp_path, capsys):
    def diff(a, b, largest=(9, 9)):
        paths = tmp_path / "a.pt2", tmp_path / "b.pt2"
        for model, path, most in zip((a, b), paths, largest, strict=True):
            shapes = [{0: torch.export.Dim("n", max=most)}]
            inputs = (torch.ones(2, 3),)
            program = torch.export.export(model, inputs, dynamic_shapes=shapes)
            torch.export.save(program, path)
        code = cli("diff", *paths)
        out, errors = capsys.readouterr()
        assert code == bool(out), errors
        return out.splitlines()

    return diff


def product(x, w):
    return x @ w * 2


def test_names_and_the_order_of_independent_calls(diff):
    def one(x, w):
        a, b = x.sin(), x.sin().cos()
        return (a - b) @ w

    def other(x, w):
        b, a = x.sin().cos(), x.sin()
        return (a - b) @ w

    assert diff(Model(one), Model(other, name="kernel")) == []


def test_weights_and_numbers(diff):
    assert diff(Model(product), Model(product, scale=2.0)) == [
        "~ constant weight: data: 11 of 12 elements differ, by up to 11"
    ]
    assert diff(Model(product), Model(lambda x, w: x @ w * 3)) == [
        "~ constant literal: data: 2 -> 3"
    ]
    assert diff(Model(product), Model(product, is_buffer=True)) == [
        "~ constant weight: held as: 'parameter' -> 'buffer'"
    ]


def test_how_it_is_called(diff):
    [line] = diff(Model(product), Model(lambda x, w: {"y": product(x, w)}))
    assert line.startswith("~ results: ")
    [line] = diff(Model(product), Model(product), largest=(9, 5))
    assert line.startswith("~ range of ")


def test_guards(tmp_path, capsys):
    for name, modulus in (("a.pt2", 2), ("b.pt2", 3)):
        model = Model(lambda x, w, n=modulus: x @ w if x.size(0) % n == 0 else x)
        shapes = [{0: torch.export.Dim.DYNAMIC}]
        program = torch.export.export(model, (torch.ones(6, 3),), dynamic_shapes=shapes)
        torch.export.save(program, tmp_path / name)
    assert cli("diff", tmp_path / "a.pt2", tmp_path / "b.pt2") == 1
    assert capsys.readouterr().out.startswith("~ guards")


def test_a_write_to_a_view(diff):
    def before(x, w):
        y = x @ w
        seen = y.sin()
        y[0].relu_()
        return seen

    def after(x, w):
        y = x @ w
        y[0].relu_()
        return y.sin()

    [line] = diff(Model(before), Model(after))
    assert line.startswith("~ Sin %sin: (after the write to self): none -> Relu")


def test_the_order_of_random_draws(diff):
    def one(x, w):
        a, b = torch.rand_like(x), torch.randn_like(x)
        return a - b

    def other(x, w):
        b, a = torch.randn_like(x), torch.rand_like(x)
        return a - b

    assert "after the last effect" in diff(Model(one), Model(other))[0]


def test_bodies(diff):
    def model(slope):
        def leaky(x):
            return torch.nn.functional.leaky_relu(x, slope)

        return Model(lambda x, w: torch.cond(x.sum() > 0, leaky, torch.cos, (x,)))

    assert diff(model(0.5), model(0.5)) == []
    [line] = diff(model(0.5), model(0.25))
    assert line.endswith("negative_slope: 0.5 -> 0.25")
