"""Common architectures with random weights, at full size or shrunk."""

import torch
import transformers as tf


class Unwrapped(torch.nn.Module):
    """Takes one tensor, and gives a plain tuple."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return (self.model(x)[0],)


def _resnet(small):
    sizes = (
        {"depths": [1, 1], "hidden_sizes": [8, 16], "embedding_size": 4}
        if small
        else {}
    )
    side = 32 if small else 224
    return tf.ResNetForImageClassification(
        tf.ResNetConfig(**sizes)
    ), lambda batch: torch.randn(batch, 3, side, side)


def _tokens(batch):
    return torch.randint(0, 100, (batch, 7))


def _distilbert(small):
    sizes = (
        {"vocab_size": 100, "dim": 8, "n_layers": 1, "n_heads": 2, "hidden_dim": 16}
        if small
        else {}
    )
    return tf.DistilBertModel(tf.DistilBertConfig(**sizes)), _tokens


def _distilgpt2(small):
    sizes = (
        {"vocab_size": 100, "n_embd": 8, "n_layer": 1, "n_head": 2}
        if small
        else {"n_layer": 6}
    )
    return (
        tf.GPT2LMHeadModel(
            tf.GPT2Config(**sizes, use_cache=False, attn_implementation="eager")
        ),
        _tokens,
    )


MODELS = {"resnet50": _resnet, "distilbert": _distilbert, "distilgpt2": _distilgpt2}


def exported(name, small):
    """The eager model, its program with a dynamic batch, and a maker of inputs."""
    torch.manual_seed(0)
    model, example = MODELS[name](small)
    model = Unwrapped(model).eval()
    batch = torch.export.Dim("batch", max=64)
    return (
        model,
        torch.export.export(model, (example(2),), dynamic_shapes=[{0: batch}]),
        example,
    )
