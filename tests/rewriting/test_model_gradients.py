"""Whole models with their losses, exported by torch.onnx, against PyTorch's autograd."""

import numpy
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from kit import floats, start
from nodegen import onnx
from nodegen.execute import run
from nodegen.graph import GraphError
from nodegen.passes import differentiate
from nodegen_ops import onnx as ops


class Segmenter(nn.Module):
    """A UNet that goes back up in each of the usual ways."""

    def __init__(self):
        super().__init__()
        self.down = nn.Conv2d(2, 4, 3, padding=1)
        self.middle = nn.Conv2d(4, 4, 3, stride=2, padding=1)
        self.up = nn.ConvTranspose2d(4, 2, 3, 2, 1, output_padding=1)
        self.head = nn.Conv2d(11, 3, 1)

    def forward(self, x, labels):
        skip = self.down(x).tanh()
        low = self.middle(skip).tanh()
        ways = [self.up(low), F.pixel_shuffle(low, 2), F.interpolate(low, None, 2.0)]
        size = skip.shape[2:]
        fitted = F.interpolate(torch.cat(ways, 1), size, mode="bilinear")
        scores = self.head(torch.cat([skip, fitted], 1))
        scores = F.interpolate(scores, None, 2.0, "bicubic", align_corners=True)
        return F.cross_entropy(scores, labels, ignore_index=2)

    def batch(self, n):
        return torch.randn(n, 2, n + 3, 6), torch.randint(3, (n, 2 * n + 6, 12))


class Classifier(nn.Module):
    """Attends over a sequence, and weighs its classes."""

    def __init__(self):
        super().__init__()
        self.mix = nn.Parameter(torch.randn(4, 4))
        self.head = nn.Linear(4, 3)
        self.register_buffer("weights", torch.tensor([0.5, 1, 2]))

    def forward(self, x, labels):
        scores = torch.einsum("bic,cd,bjd->bij", x, self.mix, x).softmax(-1)
        mixed = torch.einsum("...ij,...jc->...ic", scores, x.cumsum(1).atan())
        logits = self.head(mixed.logsumexp(1))
        return F.nll_loss(logits.log_softmax(1), labels, self.weights)

    def batch(self, n):
        return torch.randn(n, n + 3, 4), torch.randint(3, (n,))


def assert_same_gradients(model, path):
    """At other sizes than the model was exported with."""
    parameters = dict(model.named_parameters())
    gradient = differentiate(onnx.load(path).main, "loss", ["x", *parameters])
    x, labels = model.batch(3)
    found = run(gradient, {"x": x.numpy(), "labels": labels.numpy()})
    loss = model(x.requires_grad_(), labels)
    wanted = torch.autograd.grad(loss, [x, *parameters.values()])
    for name, tensor in zip(["x", *parameters], wanted, strict=True):
        numpy.testing.assert_allclose(
            found[f"grad_{name}"], tensor, rtol=1e-3, atol=1e-6, err_msg=name
        )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("cls", "open_axes"),
    [
        (Segmenter, {"x": [0, 2], "labels": [0, 1]}),
        (Classifier, {"x": [0, 1], "labels": [0]}),
    ],
)
def test_a_model_with_its_loss(cls, open_axes, tmp_path):
    torch.manual_seed(0)
    model, path = cls().eval(), tmp_path / "model.onnx"
    names = {k: {i: f"{k}{i}" for i in axes} for k, axes in open_axes.items()}
    # The older exporter takes a fraction of the time.
    torch.onnx.export(
        model,
        model.batch(2),
        path,
        dynamo=False,
        opset_version=18,
        input_names=["x", "labels"],
        output_names=["loss"],
        dynamic_axes=names,
    )
    assert_same_gradients(model, path)


def test_an_interpolated_crop_is_refused():
    module, f, x = start(floats(4, 4))
    roi = module.create_constant("roi", numpy.float32([0, 0, 0.5, 0.5]))
    sizes = module.create_constant("sizes", numpy.int64([4, 4]))
    crop = ops.ResizeNode(
        x,
        roi,
        None,
        sizes,
        mode="linear",
        coordinate_transformation_mode="tf_crop_and_resize",
    )
    f.create_save("y", f.add(crop))
    with pytest.raises(GraphError, match=r"Resize.*none for tf_crop_and_resize"):
        differentiate(f, "y", ["x"])
