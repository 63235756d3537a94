"""Public models from Hugging Face, for `make test-models` and `make bench`."""

from pathlib import Path

import numpy
from huggingface_hub import hf_hub_download

EMBEDDINGS = "/embeddings/LayerNorm/Add_1_output_0"  # what enters MiniLM's first layer


def minilm():
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


def quantised_minilm():
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"))


def quantised_kokoro():
    repository = "onnx-community/Kokoro-82M-v1.0-ONNX"
    return Path(hf_hub_download(repository, "onnx/model_quantized.onnx"))


def piper():
    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    return Path(hf_hub_download("rhasspy/piper-voices", name))


def minilm_feeds(batch=2, length=9):
    ids = numpy.random.default_rng(0).integers(1000, 2000, (batch, length))
    mask = numpy.ones_like(ids)
    mask[-1, -2:] = 0
    return {
        "input_ids": ids,
        "attention_mask": mask,
        "token_type_ids": numpy.zeros_like(ids),
    }
