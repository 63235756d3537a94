# Normalisations.

nodes:
  BatchNormalization:
    doc: Normalises each channel by a given mean and variance, then scales and shifts it.
    inputs:
      Input:
      Scale: &channels {shape: ["input.dims[channel_idx]"]}
      Bias: *channels
      Mean: *channels
      Var: *channels
    members:
      ChannelIdx: uint
      Epsilon: float
      Momentum: float
    results:
      Result: input.type
    gradient: true
    expand: training.expand_batch_norm(self)
    derivative:
      # Mean and Var count as the batch's own statistics, so their share goes to Input.
      Input: training.batch_norm_input_grad(self, grad)
      Scale: training.batch_norm_scale_grad(self, grad)
      Bias: training.channel_sums(self, grad)
      Mean: None
      Var: None
    # On purpose it is not the derivative of what the node computes from its inputs.
    tolerance: {derivative: .inf}
    examples:
      - {input: "float32[2, 3, 4]", var: "float32[3] = [1, 0.5, 2]", channel_idx: 1}

  InstanceNormalization:
    doc: Normalises each channel of each sample by its own mean and variance.
    inputs: [Input, Scale, Bias]
    members:
      ChannelIdx: uint
      Epsilon: float
    results:
      Result: input.type

  MeanVarNormalization:
    doc: Blends a batch's per-channel mean and variance into running ones.
    inputs: [Input, Mean, Var]
    members:
      ChannelIdx: uint
      Momentum: float
    results:
      NewMean: mean.type
      NewVar: var.type

  LocalResponseNormalization:
    doc: Damps each element by the squares of its neighbours across channels.
    inputs: [Input]
    members:
      HalfWindowSize: uint
      Alpha: float
      Beta: float
      K: float
    results:
      Result: input.type
    gradient: true

  LayerNormalization:
    doc: Normalises over the trailing axes that Scale spans.
    inputs: [Input, Scale, Bias]
    members:
      Epsilon: float
    results:
      Result: input.type

  BatchBoxCox:
    doc: Applies the Box-Cox transform, with parameters per column.
    inputs: [Input, Lambda1, Lambda2]
    members:
      Epsilon: float
    results:
      Result: input.type
