"""Writes resnet.onnx and minilm.onnx to the current folder. Needs the `models` extra."""

import shutil

import torch
from huggingface_hub import hf_hub_download
from transformers import ResNetForImageClassification


class Classifier(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.net = ResNetForImageClassification.from_pretrained("microsoft/resnet-50")

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return torch.softmax(self.net(image).logits, -1)


example, dims = torch.zeros(2, 3, 224, 224), {0: "batch"}
torch.onnx.export(Classifier().eval(), (example,), "resnet.onnx", dynamic_shapes=[dims])
minilm = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
shutil.copyfile(minilm, "minilm.onnx")
