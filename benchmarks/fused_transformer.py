"""Latency on onnxruntime: an export, examples/transformer's result, and its own optimiser's."""

import contextlib
import io
import tempfile
import time
from pathlib import Path

import onnx
import onnxruntime
from harness import print_table, verdict

import real_models
from exported_models import example_feeds, exported
from transformer_kit import fuse, optimised

ROUNDS = 30


def by_example(model: onnx.ModelProto) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "model.onnx"), Path(folder, "fused.onnx")
        onnx.save(model, source)
        with contextlib.redirect_stdout(io.StringIO()):
            status = fuse(source, out)
        assert status == 0
        return onnx.load(out)


def session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    """One thread, and the default optimisations, which fuse some of an export too."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def latencies(sessions: list[onnxruntime.InferenceSession], feeds: dict) -> list[float]:
    """The least CPU time of each, in milliseconds. They take turns."""
    least = [float("inf")] * len(sessions)
    for _ in range(ROUNDS):
        for index, each in enumerate(sessions):
            start = time.process_time()
            each.run(None, feeds)
            least[index] = min(least[index], 1000 * (time.process_time() - start))
    return least


def rows(name, model, settings, make_feeds):
    sessions = [session(model), session(by_example(model))]
    sessions.append(session(optimised(model, *settings)))
    for length in (16, 128):
        export, ours, theirs = latencies(sessions, make_feeds(1, length))
        times = (f"{taken:.2f} ms" for taken in (export, theirs, ours))
        yield f"{name}, {length} tokens", *times, verdict(ours / theirs, 1.1, True)


def main() -> None:
    minilm, llama = onnx.load(real_models.minilm()), exported("llama", "legacy")
    print_table(
        "Latency on onnxruntime, with one thread",
        ["Model", "Export", "Its optimiser", "The example", "Example / optimiser"],
        [
            *rows("MiniLM", minilm, ("bert", 12, 384), real_models.minilm_feeds),
            *rows(
                "A small Llama",
                llama,
                ("gpt2", 4, 64),
                lambda batch, length: example_feeds("llama", batch, length),
            ),
        ],
    )


if __name__ == "__main__":
    main()
