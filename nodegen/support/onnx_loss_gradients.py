"""The derivatives of NegativeLogLikelihoodLoss and SoftmaxCrossEntropyLoss."""

from __future__ import annotations

from nodegen_ops import onnx

from ..graph import NodeValue, Operand
from .onnx_gradients import masked, unpick
from .onnx_terms import add, cast_like, div, equal, filled, ints, mul, where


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

    def of_log_prob(self) -> Operand:
        """The gradient of the log-probabilities."""
        per_label = self._counted(mul(self.share, self.label_weights))
        return onnx.ScatterElementsNode(
            filled(0.0, self.log_prob),
            _with_class_axis(self.classes),
            _with_class_axis(per_label),
            axis=1,
        )

    def of_weights(self, loss: NodeValue) -> Operand | None:
        """The gradient of the classes' weights, which also divide a mean."""
        if self.weights is None:
            return None
        places = _with_class_axis(self.classes)
        picked = onnx.GatherElementsNode(self.log_prob, places, axis=1)
        slope = onnx.SqueezeNode(picked, ints([1])).squeezed
        if self.is_mean:
            slope = add(slope, loss)
        return unpick(self._counted(mul(self.share, slope)), self.classes, self.weights)


def _with_class_axis(per_label: Operand) -> Operand:
    return onnx.UnsqueezeNode(per_label, ints([1]))
