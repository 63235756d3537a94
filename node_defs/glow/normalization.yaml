# Normalisations.

nodes:
  BatchNormalization:
    doc: Normalises each channel by a given mean and variance, then scales and shifts it.
    inputs: [Input, Scale, Bias, Mean, Var]
    members:
      ChannelIdx: uint
      Epsilon: float
      Momentum: float
    results:
      Result: input.type
    gradient: true
    verify:
      - scale.dims == bias.dims == mean.dims == var.dims == (input.dims[channel_idx],)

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
