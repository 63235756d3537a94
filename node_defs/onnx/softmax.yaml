# Softmaxes, and the losses on log-probabilities.

amend:
  Softmax:
    doc: "Turns the elements along an axis into probabilities, in ratio to `exp(x)`."
    results: {output: {infer: "operands.check_axis(input, axis)"}}
    derivative:
      input: Mul(output, Sub(grad, ReduceSum(Mul(grad, output), [axis])))

  SoftmaxV1:
    doc: "Softmax before opset 13, which treats all the axes from `axis` on as one."
    # Before opset 11, the axis may equal the rank.
    results: &from_axis
      output:
        infer: input.type if axis == input.type.rank else operands.check_axis(input, axis)

  LogSoftmax:
    doc: "Takes the logarithm of the softmax along an axis."
    results: {output: {infer: "operands.check_axis(input, axis)"}}
    derivative:
      input: Sub(grad, Mul(Exp(output), ReduceSum(grad, [axis])))

  LogSoftmaxV1:
    doc: "LogSoftmax before opset 13, which treats all the axes from `axis` on as one."
    results: *from_axis

  Hardmax:
    doc: "Gives 1 for the first largest element along an axis, and 0 for the others."
    results: {output: {infer: "operands.check_axis(input, axis)"}}
    derivative: {input: None}

  HardmaxV1:
    doc: "Hardmax before opset 13, which treats all the axes from `axis` on as one."
    results: *from_axis

  NegativeLogLikelihoodLoss:
    doc: "Gives as a loss the negated log-probability of each target class."
    derivative:
      input: softmax.Likelihood(self, input, target, weight, grad).log_prob_grad()
      weight: softmax.Likelihood(self, input, target, weight, grad).weights_grad(loss)

  SoftmaxCrossEntropyLoss:
    doc: "Gives the cross-entropy loss between the softmax of scores and class labels."
    derivative:
      scores: |
        logs = LogSoftmax(scores, axis=1)
        picked = softmax.Likelihood(self, logs, labels, weights, grad).log_prob_grad()
        both = Add(picked, grad_log_prob) if grad_log_prob else picked
        Sub(both, Mul(Exp(logs), ReduceSum(both, [1])))
      weights: |
        logs = LogSoftmax(scores, axis=1)
        softmax.Likelihood(self, logs, labels, weights, grad).weights_grad(output)
    examples:
      - {scores: "float32[3, 4]", labels: [1, 3, 0], weights: "float32[4]", ignore_index: 3}

rules:
  # What a conversion from opset 12 or earlier leaves where it does not know the rank.
  UnflattenSoftmax:
    group: simplify
    priority: 1
    match:
      - y = Reshape(Softmax(Flatten(x, axis=axis), axis=inner), _, ...); y
      - y = Reshape(Expand(Reshape(Softmax(Flatten(x, axis=axis), axis=inner), [-1]), Sign(_)), _); y
    where: inner in (1, -1) and axis in (-1, x.type.rank - 1) and operands.same_dims(x, y)
    replace: Softmax(x)
    examples: &flattened [{x: "float32[n=2, 3, 2]", axis: 2, inner: -1, shape: [-1, 3, 2]}]

  UnflattenLogSoftmax:
    group: simplify
    priority: 1
    match:
      - y = Reshape(LogSoftmax(Flatten(x, axis=axis), axis=inner), _, ...); y
      - y = Reshape(Expand(Reshape(LogSoftmax(Flatten(x, axis=axis), axis=inner), [-1]), Sign(_)), _); y
    where: inner in (1, -1) and axis in (-1, x.type.rank - 1) and operands.same_dims(x, y)
    replace: LogSoftmax(x)
    examples: *flattened
