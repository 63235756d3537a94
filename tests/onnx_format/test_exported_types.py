"""Every dim in small networks is known, whichever of PyTorch's exporters wrote them."""

import io

import onnx as reference
import pytest
import torch
from torch import nn
from torch.nn import functional

from type_kit import assert_all_known

pytestmark = pytest.mark.filterwarnings("ignore")


class Decoder(nn.Module):
    """Rotary positions, shared key heads and a causal mask, as in Llama."""

    def __init__(self):
        super().__init__()
        self.embedding, self.project = nn.Embedding(9, 8), nn.Linear(8, 16)

    def forward(self, ids):
        batch, length = ids.shape
        places = torch.arange(length)
        heads = self.project(self.embedding(ids)).view(batch, length, -1, 4)
        q, k, v = heads.transpose(1, 2).split([2, 1, 1], 1)
        q = torch.cat([-q[..., 2:], q[..., :2]], -1) * places[:, None].float().sin()
        k = k[:, :, None].expand(-1, -1, 2, -1, -1).reshape(batch, 2, length, 4)
        scores = (q @ k.transpose(-1, -2)).masked_fill(places[:, None] < places, -1e9)
        return (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)[:, -1]


class Vision(nn.Module):
    """A ResNet's stem, a UNet's skip, and patches with resized positions as in DINO."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 4, 7, 2, 3), nn.BatchNorm2d(4), nn.MaxPool2d(3, 2, 1)
        )
        self.up, self.patches = nn.ConvTranspose2d(4, 2, 2, 2), nn.Conv2d(5, 6, 4, 4)
        self.token = nn.Parameter(torch.rand(1, 1, 6))
        self.places = nn.Parameter(torch.rand(1, 6, 3, 3))

    def forward(self, image):
        up = functional.interpolate(self.up(self.stem(image)), image.shape[2:])
        grid = self.patches(torch.cat([image, up], 1))
        grid = grid + functional.interpolate(
            self.places, grid.shape[2:], mode="bicubic"
        )
        token = self.token.expand(image.shape[0], -1, -1)
        return functional.layer_norm(
            torch.cat([token, grid.flatten(2).transpose(-1, -2)], 1), [6]
        )


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize(
    ("network", "example", "axes"),
    [
        (Decoder, torch.ones(2, 7, dtype=torch.long), {0: "n", 1: "h"}),
        (Vision, torch.ones(2, 3, 24, 20), {0: "n", 2: "h", 3: "w"}),
    ],
)
@pytest.mark.slow
def test_every_dim_is_known_and_right(network, example, axes, dynamo):
    file = io.BytesIO()
    options = {"opset_version": 17, "dynamic_axes": {"x": axes}, "f": file}
    if dynamo:
        options = {"dynamic_shapes": [axes], "optimize": False, "verbose": False}
    program = torch.onnx.export(
        network().eval(), (example,), input_names=["x"], dynamo=dynamo, **options
    )
    model = (
        program.model_proto if dynamo else reference.load_from_string(file.getvalue())
    )
    assert_all_known(model, [{"n": 1, "h": 13, "w": 30}, {"n": 3, "h": 32, "w": 9}])
