"""Softmaxes, and the losses on log-probabilities."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nodegen.graph import NodeValue, Operand
from nodegen_ops import onnx

from .opsets import Rules, count_axes_from_front, for_each
from .terms import (
    add,
    cast_like,
    div,
    equal,
    filled,
    ints,
    masked,
    mul,
    scatter_back,
    where,
)

if TYPE_CHECKING:
    from nodegen.onnx import Site

_SOFTMAXES = ("Hardmax", "LogSoftmax", "Softmax")


# Derivatives


class Likelihood:
    """A loss that adds up `-weight * log_prob` at the class of each label."""

    def __init__(
        self,
        node: onnx.NegativeLogLikelihoodLossNode | onnx.SoftmaxCrossEntropyLossNode,
        log_prob: Operand,
        labels: NodeValue,
        weights: NodeValue | None,
        grad: NodeValue,
    ) -> None:
        self.log_prob, self.weights = log_prob, weights
        self.is_mean = node.reduction == "mean"
        self.classes = cast_like(labels, ints(0))
        self.counts: Operand | None = None
        if node.ignore_index is not None:
            self.counts = onnx.NotNode(equal(self.classes, node.ignore_index))
            self.classes = where(self.counts, self.classes, 0)
        if weights is None:
            self.label_weights = filled(1.0, grad, onnx.ShapeNode(labels))
        else:
            self.label_weights = onnx.GatherNode(weights, self.classes).output
        # The gradient of each label's `weight * log_prob`.
        self.share = onnx.NegNode(grad).y
        if self.is_mean:
            total = onnx.ReduceSumNode(self._counted(self.label_weights), keepdims=0)
            self.share = div(self.share, total)

    def _counted(self, per_label: Operand) -> Operand:
        """0 for the ignored labels, even where a mean of none has divided by 0."""
        if self.counts is None:
            return per_label
        return masked(per_label, self.counts)

    def log_prob_grad(self) -> Operand:
        """The gradient of the log-probabilities."""
        per_label = self._counted(mul(self.share, self.label_weights))
        return onnx.ScatterElementsNode(
            filled(0.0, self.log_prob),
            _with_class_axis(self.classes),
            _with_class_axis(per_label),
            axis=1,
        )

    def weights_grad(self, loss: NodeValue) -> Operand | None:
        """The gradient of the classes' weights, which also divide a mean."""
        if self.weights is None:
            return None
        places = _with_class_axis(self.classes)
        picked = onnx.GatherElementsNode(self.log_prob, places, axis=1)
        slope = onnx.SqueezeNode(picked, ints([1])).squeezed
        if self.is_mean:
            slope = add(slope, loss)
        return scatter_back(
            self._counted(mul(self.share, slope)), self.classes, self.weights
        )


def _with_class_axis(per_label: Operand) -> Operand:
    return onnx.UnsqueezeNode(per_label, ints([1]))


# Opset changes


def _is_on_last_axis(site: Site) -> bool:
    """Whether `axis` is known to be the last one that has more than one element."""
    axis, dims = site.integer("axis", -1), site.dims(0)
    if axis == -1:
        return True
    return dims is not None and all(dim == 1 for dim in dims[axis:][1:])


def _upgrade_softmax_13(site: Site) -> None:
    """The operator worked on all axes from `axis` on, as one; now it works on `axis` alone."""
    x, dims = site.input(0), site.dims(0)
    if dims is not None and site.integer("axis", -1) == len(dims) - 1:
        site.set("axis", -1)  # the new default, which is what patterns match
    if _is_on_last_axis(site):
        return
    shape = site.before("Shape", [x])
    site.set_input(0, site.before("Flatten", [x], axis=site.integer("axis", 1)))
    site.set("axis", -1)
    if site.target >= 14:
        site.after("Reshape", [shape], at=14, allowzero=1)
        return
    site.after("Reshape", [shape])
    if dims is None or not all(isinstance(dim, int) and dim for dim in dims):
        # A 0 in a shape copies a dim, so an empty result first gets its zeros by
        # broadcasting. Each call puts its node ahead of the last one.
        site.after("Expand", [site.before("Sign", [shape])])
        site.after("Reshape", [site.constant([-1])])


def _downgrade_softmax_13(site: Site) -> None:
    """The operator worked on all axes from `axis` on, so that axis must be the last."""
    if _is_on_last_axis(site):
        return
    axis = site.integer("axis", -1)
    swap = list(range(site.rank(0)))
    swap[axis], swap[-1] = swap[-1], swap[axis]
    site.set_input(0, site.before("Transpose", [site.input(0)], perm=swap))
    site.set("axis", len(swap) - 1)
    site.after("Transpose", [], perm=swap)


UPGRADES: Rules = for_each(_SOFTMAXES, 13, _upgrade_softmax_13)
DOWNGRADES: Rules = {
    **for_each(_SOFTMAXES, 11, count_axes_from_front),
    **for_each(_SOFTMAXES, 13, _downgrade_softmax_13),
}
