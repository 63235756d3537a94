"""`nodegen compare --all`, held to figures that follow from the models by hand."""

import csv
import math
import sys
from pathlib import Path
from xml.etree import ElementTree

import ml_dtypes
import numpy
import pytest
import torch
from numpy import array, inf, nan

from kit import cli
from nodegen import onnx
from nodegen.execute._closeness import accuracy
from running_kit import loaded, saved

# `scaled` is off by a hundredth, and `rest` keeps that noise but a tenth of the signal.
MODEL = """
g (double[4] x) => (double[4] y) <double k = {%s}, double most = {0.9}> {
    scaled = Mul(x, k) part = Mul(x, most) kind = Cast<to = %d>(x)
    %s = Neg(scaled) rest = Add(%s, part) y = Abs(rest)
}"""
ORIGINAL = MODEL % (1, 1, "minus", "minus")
CHANGED = MODEL % (1.01, 3, "other", "other")


def figures(*numbers):
    return tuple(number and pytest.approx(number, 1e-6, 0) for number in numbers)


@pytest.mark.parametrize(
    "ours, theirs, expected",
    [
        ([3.0, 4], [3.0, 4], (0, 1, inf)),
        ([3.0, 4], [4.0, 3], (1, 0.96, 10 * math.log10(12.5))),
        ([0.0, 0], [0.0, -0.0], (0, None, inf)),
        ([0.0, 0], [0.0, 2], (2, None, -inf)),
        ([0.0, 2], [0.0, 0], (2, None, 0)),
        ([1, nan, inf, -3e38, -1e9], [1.1, nan, inf, -3e38, -1e9], (0.1, 1, 20)),
        ([1, 2.0], [1, nan], (inf, None, -inf)),
        ([1, inf], [1, -inf], (inf, None, -inf)),
        ([1e308] * 9, [1.1e308] * 9, (1e307, 1, 20)),
        ([1e-300] * 9, [1.1e-300] * 9, (1e-301, 1, 20)),
        ([10**18], [10**18 + 1], (1, 1, 360)),
        (array([-128], "int8"), array([127], "int8"), (255, -1, -5.986604)),
        ([True, True], [True, False], (1, 0.5**0.5, 10 * math.log10(2))),
        ([1j], [-1j], (2, -1, -20 * math.log10(2))),
        (array([10, -65504], "float16"), [11.0, -65504], (1, 1, 20)),
        (10.0, array(11, ml_dtypes.bfloat16), (1, 1, 20)),
    ],
)
def test_figures(ours, theirs, expected):
    assert accuracy(array(ours), array(theirs))[:3] == figures(*expected)


def test_a_large_value_and_its_parts_give_what_numpy_does():
    a, noise = numpy.random.default_rng(0).standard_normal((2, 3, 50_000))
    b, norm = a + noise / 8, numpy.linalg.norm
    snr = 20 * math.log10(norm(a) / norm(a - b))
    expected = figures(abs(a - b).max(), (a * b).sum() / norm(a) / norm(b), snr)
    assert accuracy(a.T, b.T.copy())[:3] == expected
    assert accuracy(list(a), list(b))[:3] == expected
    assert accuracy(dict(enumerate(a)), dict(enumerate(b)))[:3] == expected


@pytest.mark.parametrize(
    "ours, theirs, note",
    [
        (array([1.0]), array([1], "int8"), "float64[1] against int8[1]"),
        (array([1.0]), array([[1.0]]), "float64[1] against float64[1, 1]"),
        ([array(1)], [], "1 items against 0 items"),
        (None, array(1.0), "no value against float64[]"),
        (array([]), array([]), "no elements"),
        (None, None, "no elements"),
        (array([nan]), array([nan]), "only NaN"),
        (array(["a"], object), array(["a"], object), "equal texts"),
        (array(["a"], object), array(["b"], object), "the texts differ"),
    ],
)
def test_values_without_figures(ours, theirs, note):
    assert accuracy(ours, theirs) == (None, None, None, note)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved("a.onnx", ORIGINAL)
    saved("b.onnx", CHANGED)
    numpy.savez("in.npz", x=array([1.0, 2, 3, 4]))


def table(*arguments, code=1):
    assert cli("compare", *arguments, "-o", "t.csv") == code
    with open("t.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_table_and_its_summary(capsys):
    assert cli("compare", "a.onnx", "b.onnx", "--all", "--inputs", "in.npz") == 1
    assert capsys.readouterr().out.splitlines()[:-2] == [
        "depth  operator  max error    cosine  SNR dB  drop dB  value",
        "    1  Mul            0.04  1.000000    40.0        -  scaled",
        "    1  Mul               0  1.000000     inf        -  part",
        "    1  Cast              -         -       -        -  kind (float32[4] against int8[4])",
        "    3  Add            0.04  1.000000    20.0     20.0  rest",
        "    4  Abs            0.04  1.000000    20.0      0.0  y (output)",
        "",
        "Error begins, from exact inputs, at:",
        "   40.0 dB  Mul 'scaled', depth 1",
        "The SNR drops most, against that of the worst input, at:",
        "   40.0 ->  20.0 dB  Add 'rest', depth 3",
        "Inexact outputs:",
        "   20.0 dB  Abs 'y', depth 4",
        "",
    ]


def test_a_drop_far_above_the_outputs_noise_is_not_listed(capsys):
    saved("b.onnx", CHANGED.replace("Abs(rest)", "Identity(rest)"))
    assert cli("compare", "a.onnx", "b.onnx", "--all", "--inputs", "in.npz") == 1
    drops = capsys.readouterr().out.split("The SNR drops")[1]
    assert "20.0 ->  -6.4 dB  Abs 'y'" in drops
    assert "'rest'" not in drops


def test_the_csv_has_the_same_figures():
    rows = {row["value"]: row for row in table("a.onnx", "b.onnx")}
    assert list(rows) == ["scaled", "part", "kind", "rest", "y"]
    assert float(rows["rest"]["drop_db"]) == pytest.approx(20)
    assert (rows["part"]["snr_db"], rows["kind"]["snr_db"]) == ("inf", "")


def test_equal_models_exit_with_0_and_still_give_a_plot():
    rows = table("a.onnx", "a.onnx", "-o", "p.PNG", code=0)
    assert {row["snr_db"] for row in rows} == {"inf"}
    assert Path("p.PNG").read_bytes().startswith(b"\x89PNG")


def test_names_stay_text(capsys):
    name = '=$\\oops$<b>,"\x1b'
    for text, path in [(ORIGINAL, "a.onnx"), (CHANGED, "b.onnx")]:
        f = loaded(text)
        f.value("rest").name = name
        onnx.save(f, path)
    shown = name.replace("\x1b", "\\x1b")
    assert table("a.onnx", "b.onnx", "-o", "p.svg")[3]["value"] == f"'{shown}"
    assert shown in "".join(ElementTree.parse("p.svg").getroot().itertext())
    assert "\x1b" not in capsys.readouterr().out


def test_no_file_is_written_unless_all_can_be(capsys, monkeypatch):
    def refusal(out):
        assert cli("compare", "a.onnx", "b.onnx", "-o", "t.csv", "-o", out) == 2
        assert not Path("t.csv").exists()
        return capsys.readouterr().err

    assert "must be a .csv, .svg or .png" in refusal("t.txt")
    assert "folder does not exist" in refusal("absent/t.csv")
    Path("link.csv").symlink_to("b.onnx")
    assert "is the input b.onnx" in refusal("link.csv")
    monkeypatch.delitem(sys.modules, "nodegen.cli._accuracy_plot", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "`plot` extra" in refusal("p.svg")


class Scaled(torch.nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.register_buffer("factor", torch.tensor(factor))

    def forward(self, x):
        y = x.abs()
        y[:].mul_(self.factor)
        return y.neg()


def test_error_follows_a_write_in_a_program():
    for factor, path in [(1.0, "a.pt2"), (1.1, "b.pt2")]:
        torch.export.save(torch.export.export(Scaled(factor), (torch.ones(4),)), path)
    first, *_, write, last = table("a.pt2", "b.pt2")
    assert first["snr_db"] == "inf"
    assert float(write["snr_db"]) == pytest.approx(20, abs=1e-3)
    assert float(last["drop_db"]) == pytest.approx(0, abs=1e-3)
