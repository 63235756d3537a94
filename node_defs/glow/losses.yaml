# Softmax, losses and the optimiser step.

nodes:
  SoftMax:
    doc: Turns each row into probabilities. Selected holds the labels for training.
    inputs: [Input, Selected]
    results:
      Result: input.type
    gradient: true
    expand: onnx.Softmax(input)

  LogSoftMax:
    doc: The logarithm of SoftMax, computed stably.
    inputs: [Input, Selected]
    results:
      Result: input.type
    gradient: true
    expand: onnx.LogSoftmax(input)

  CrossEntropyLoss:
    doc: Sums, over the batch, the negative log of each label's probability.
    inputs: [P, Labels]
    results:
      CE: with_dims(p, [1])
    gradient: true
    expand: |
      chosen = onnx.GatherElements(p, onnx.Reshape(labels, [-1, 1]), axis=1)
      onnx.Neg(onnx.ReduceSum(onnx.Log(chosen), [0], keepdims=0))
    examples:
      - {p: "float32[2, 3]", labels: [2, 0]}

  Regression:
    doc: Passes its input on; in training, its gradient is the distance from Expected.
    inputs: {Input: {shape: [dims...]}, Expected: {shape: [dims...]}}
    results:
      Result: input.type
    gradient: true
    expand: input
    derivative:
      # That of half the squared error, although the node passes its input on.
      Input: onnx.Mul(grad, onnx.Sub(input, expected))
      Expected: None
    tolerance: {derivative: .inf}

  SigmoidCrossEntropyWithLogits:
    doc: The binary cross entropy of logits, averaged over the last axis.
    inputs: [Logits, Targets]
    results:
      Result: with_dims(logits, logits.dims[:-1] or [1])

  BinaryCrossEntropyWithLogits:
    doc: The binary cross entropy of logits, with element and positive-class weights.
    inputs: [Input, Target, Weight, PosWeight]
    members:
      Reduction: uint
    results: [Result]

  WeightBinaryCrossEntropyWithLogits:
    doc: The binary cross entropy of logits, with element weights.
    inputs: [Input, Target, Weight]
    members:
      Reduction: uint
    results: [Result]

  PosWeightBinaryCrossEntropyWithLogits:
    doc: The binary cross entropy of logits, with positive-class weights.
    inputs: [Input, Target, PosWeight]
    members:
      Reduction: uint
    results: [Result]

  SimpleBinaryCrossEntropyWithLogits:
    doc: The binary cross entropy of logits, unweighted.
    inputs: [Input, Target]
    members:
      Reduction: uint
    results: [Result]

  ThresholdGrad:
    doc: Lets a gradient through where the input is above the threshold.
    inputs: [Grad, Input]
    members:
      Threshold: float
    results:
      Result: grad.type

  SGD:
    doc: One step of stochastic gradient descent on a weight.
    inputs: {Gradient: {shape: [dims...]}, Weight: {shape: [dims...]}}
    members:
      L1Decay: float
      L2Decay: float
      LearningRate: float
      Momentum: float
      BatchSize: uint
    results:
      UpdatedWeight: weight.type
    side_effects: true
    expand: training.expand_sgd(self)
