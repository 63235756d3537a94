"""Small models with random weights, as PyTorch's two exporters write them to ONNX."""

import functools
import io
import tempfile
import warnings
from pathlib import Path

import numpy
import onnx
import torch
import transformers as tf

_LAYERS = {"hidden_size": 64, "num_hidden_layers": 4, "num_attention_heads": 4}
_TEXT = _LAYERS | {"vocab_size": 256, "intermediate_size": 128}
_CONFIGS = {
    "llama": lambda: tf.LlamaConfig(**_TEXT, num_key_value_heads=2, use_cache=False),
    "bert": lambda: tf.BertConfig(**_TEXT),
    "minilm": lambda: tf.BertConfig(
        vocab_size=256, hidden_size=384, num_hidden_layers=6, intermediate_size=1536
    ),
    "dino": lambda: tf.Dinov2Config(**_LAYERS, image_size=56, patch_size=14),
    "resnet": lambda: tf.ResNetConfig(
        embedding_size=16,
        hidden_sizes=[16, 32, 64, 128],
        depths=[2] * 4,
        layer_type="basic",
    ),
}


class _LastState(torch.nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, data, mask=None):
        masks = {} if mask is None else {"attention_mask": mask}
        return self.inner(data, **masks).last_hidden_state


def example_feeds(name, batch=2, length=7):
    rng = numpy.random.default_rng(0)
    if name in ("dino", "resnet"):
        return {"data": rng.standard_normal((batch, 3, 56, 56), "float32")}
    mask = numpy.ones((batch, length), "int64")
    mask[-1, -1] = 0
    return {"data": rng.integers(0, 256, (batch, length)), "mask": mask}


def _as_if_trained(model):
    """A new norm scales by 1 and shifts by 0, which no trained one does."""
    for weight in model.state_dict().values():
        if weight.ndim == 1 and weight.is_floating_point():
            weight += torch.rand(len(weight)) / 10
    return model


def _module(name, attention):
    torch.manual_seed(0)
    inner = tf.AutoModel.from_config(_CONFIGS[name](), attn_implementation=attention)
    return _LastState(_as_if_trained(inner)).eval()


@functools.cache
def _file_content(name, exporter, attention):
    feeds = example_feeds(name)
    dims = dict(enumerate(["batch", "seq"][: len(feeds)]))
    if exporter == "dynamo":
        options = {"optimize": False, "external_data": False}
        options["dynamic_shapes"] = [dims] * len(feeds)
    else:
        options = {"opset_version": 17}
        options["dynamic_axes"] = dict.fromkeys([*feeds, "state"], dims)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = Path(folder, "model.onnx")
        torch.onnx.export(
            _module(name, attention),
            tuple(map(torch.from_numpy, feeds.values())),
            path,
            input_names=list(feeds),
            output_names=["state"],
            dynamo=exporter == "dynamo",
            verbose=False,
            **options,
        )
        return path.read_bytes()


def exported(name, exporter, attention="eager"):
    """`exporter` is "legacy" or "dynamo". Neither optimises."""
    return onnx.load_from_string(_file_content(name, exporter, attention))


class _Step(torch.nn.Module):
    """One step of a decoder, whose cache goes in and out as tensors."""

    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, data, mask, keys, values):
        cache = tf.DynamicCache()
        cache.update(keys, values, 0)
        state = self.inner(data, attention_mask=mask, past_key_values=cache)[0]
        return state, cache.layers[0].keys, cache.layers[0].values


def step_feeds(batch, seq, past):
    rng = numpy.random.default_rng(0)
    keys, values = rng.standard_normal((2, batch, 2, past, 16), "float32")
    mask = numpy.ones((batch, past + seq), "int64")
    data = rng.integers(0, 256, (batch, seq))
    return {"data": data, "mask": mask, "keys": keys, "values": values}


def exported_step(name, exporter="legacy"):
    """A "llama" or a "gpt2" of one layer. The mask's length is called `past + 1`."""
    sizes = {"num_hidden_layers": 1, "hidden_size": 32, "num_attention_heads": 2}
    config = tf.AutoConfig.for_model(name, **_TEXT | sizes)
    torch.manual_seed(0)
    inner = tf.AutoModel.from_config(config, attn_implementation="eager")
    feeds, cache, file = step_feeds(2, 3, 4), {0: "batch", 2: "past"}, io.BytesIO()
    axes = {"data": {0: "batch", 1: "seq"}, "mask": {0: "batch", 1: "past + 1"}}
    axes |= {"keys": cache, "values": cache}
    options = {"opset_version": 17, "dynamic_axes": axes}
    if exporter == "dynamo":
        options = {"dynamic_shapes": axes | {"mask": {0: "batch", 1: "total"}}}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Step(_as_if_trained(inner)).eval(),
            tuple(map(torch.from_numpy, feeds.values())),
            file,
            input_names=list(feeds),
            dynamo=exporter == "dynamo",
            verbose=False,
            **options,
        )
    return onnx.load_from_string(file.getvalue())
