"""Trains a small convolutional classifier made of Glow nodes, and plots its loss.

One training step is one graph: the network, its Grad nodes and an SGD node per weight.
Needs nodegen's `run` extra, scikit-learn and matplotlib. The images are scikit-learn's
copy of the UCI handwritten digits, by E. Alpaydin and C. Kaynak.
"""

import numpy
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from nodegen.execute import run
from nodegen.graph import ElemKind, Function, Module, TensorType
from nodegen.passes import differentiate, eliminate_dead_code, lower
from nodegen_ops import glow

BATCH, EPOCHS, LEARNING_RATE = 32, 8, 0.3
WEIGHTS = {"filter": (8, 3, 3, 1), "bias": (8,), "matrix": (128, 10), "offset": (10,)}
NHWC = glow.ConvolutionLayout.NHWC


def network() -> Function:
    module = Module()
    f = module.create_function("main")
    images = f.create_input("images", TensorType(ElemKind.FLOAT32, ("n", 8, 8, 1)))
    labels = f.create_input("labels", TensorType(ElemKind.INT64, ("n",)))
    filter, bias, matrix, offset = (
        f.create_input(name, TensorType(ElemKind.FLOAT32, dims))
        for name, dims in WEIGHTS.items()
    )
    features = f.add(
        glow.ConvolutionNode(
            images,
            filter,
            bias,
            kernels=[3, 3],
            strides=[1, 1],
            pads=[1, 1, 1, 1],
            group=1,
            dilation=[1, 1],
            layout=NHWC,
            fused_activation=glow.FusedActivation.RELU,
        )
    )
    pooled = f.add(
        glow.MaxPoolNode(
            features, kernels=[2, 2], strides=[2, 2], pads=[0] * 4, layout=NHWC
        )
    )
    scores = f.add(glow.FullyConnectedNode(pooled.result, matrix, offset))
    probabilities = f.add(glow.SoftMaxNode(scores, labels))
    f.create_save("probabilities", probabilities)
    f.create_save("loss", f.add(glow.CrossEntropyLossNode(probabilities, labels)))
    return f


def training_step(f: Function) -> Function:
    step = differentiate(f, "loss", WEIGHTS)
    weights = {placeholder.name: placeholder for placeholder in step.inputs}
    gradients = {save.placeholder.name: save.input for save in step.saves}
    for name in WEIGHTS:
        update = glow.SGDNode(
            gradients[f"grad_{name}"],
            weights[name],
            l1_decay=0,
            l2_decay=0,
            learning_rate=LEARNING_RATE,
            momentum=0,
            batch_size=BATCH,
        )
        step.create_save(f"new_{name}", step.add(update))
    lower(step)  # `run` would do this for each call
    eliminate_dead_code(step)
    return step


def main() -> None:
    digits = load_digits()
    images = (digits.images[..., None] / 16).astype("float32")
    train_x, test_x, train_y, test_y = train_test_split(
        images, digits.target.astype("int64"), random_state=0
    )
    generator = numpy.random.default_rng(0)
    weights = {
        n: generator.normal(0, 0.1, d).astype("float32") for n, d in WEIGHTS.items()
    }
    f = network()
    step, losses = training_step(f), []
    for _ in range(EPOCHS):
        order = generator.permutation(len(train_x))
        for batch in order[: len(order) // BATCH * BATCH].reshape(-1, BATCH):
            out = run(
                step, {"images": train_x[batch], "labels": train_y[batch], **weights}
            )
            weights = {name: out[f"new_{name}"] for name in WEIGHTS}
            losses.append(out["loss"].item() / BATCH)

    guesses = run(f, {"images": test_x, "labels": test_y, **weights})["probabilities"]
    print(f"held-out accuracy: {(guesses.argmax(1) == test_y).mean():.1%}")
    figure = Figure()
    figure.add_subplot(xlabel="step", ylabel="cross entropy per image").plot(losses)
    figure.savefig("loss.png")


if __name__ == "__main__":
    main()
