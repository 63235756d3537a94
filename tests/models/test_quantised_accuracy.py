"""`nodegen compare --all` on MiniLM and its quantised form, held to onnxruntime alone."""

import csv

import numpy
import onnx
import onnxruntime
import pytest

from kit import cli
from real_models import minilm, minilm_feeds, quantised_minilm

pytestmark = pytest.mark.models


def every_value(path, feeds):
    model = onnx.load(path)
    names = [name for node in model.graph.node for name in node.output]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return dict(zip(names, session.run(names, feeds), strict=True))


def figures(a, b):
    """Without the places that the attention mask hides."""
    a, b = a[a > -1e38].astype("float64"), b[a > -1e38].astype("float64")
    norm = numpy.linalg.norm
    snr = 20 * numpy.log10(norm(a) / norm(a - b))
    return [abs(a - b).max(), a @ b / norm(a) / norm(b), snr]


def test_every_figure_and_the_first_errors(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    feeds, paths = minilm_feeds(), [minilm(), quantised_minilm()]
    numpy.savez("in.npz", **feeds)
    assert (
        cli("compare", *paths, "--inputs", "in.npz", "-o", "t.csv", "-o", "p.svg") == 1
    )
    ours, theirs = (every_value(path, feeds) for path in paths)
    with open("t.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["value"] for row in rows] == [name for name in ours if name in theirs]
    for row in rows:
        a, b = ours[row["value"]], theirs[row["value"]]
        if numpy.array_equal(a, b):
            assert row["snr_db"] == "inf"
        else:
            found = [float(row[key]) for key in ("max_error", "cosine", "snr_db")]
            assert found == pytest.approx(figures(a, b), rel=1e-6)
    beginnings = capsys.readouterr().out.split("Error begins")[1].split("The SNR")[0]
    assert beginnings.count("_embeddings/Gather_output_0") == 3
    assert "word_embeddings" in (tmp_path / "p.svg").read_text(encoding="utf-8")
