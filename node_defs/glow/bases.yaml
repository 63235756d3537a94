# What several nodes share.

nodes:
  Unary:
    doc: Gives a result of the type of its one input.
    abstract: true
    inputs: [Input]
    results:
      Result: input.type
    data_parallel: true

  Binary:
    doc: Computes each element of the result from one element of each side.
    abstract: true
    inputs: [LHS, RHS]
    results:
      Result: broadcast(lhs, rhs)
    data_parallel: true

  Comparison:
    doc: Compares two tensors element by element.
    abstract: true
    inputs: [LHS, RHS]
    results:
      Result: glow_types.mask_like(broadcast(lhs, rhs))
    data_parallel: true

  Pool:
    doc: Reduces each window of an image to one pixel.
    abstract: true
    inputs: [Input]
    members:
      Kernels: uints
      Strides: uints
      Pads: {type: uints, setter: true}
      Layout: {type: ConvolutionLayout, wire: number}
    verify:
      - len(kernels) == len(strides) == len(pads) / 2
      - input.type.rank == len(kernels) + 2
      - glow_types.windows_fit(self)

  AxisReduction:
    doc: Removes one axis by combining its elements.
    abstract: true
    inputs: [Batch]
    members:
      Axis: uint
    results:
      Result: glow_types.reduced(batch, [axis])
    verify:
      - axis < batch.type.rank

  AxesReduction:
    doc: Removes several axes by combining their elements.
    abstract: true
    inputs: [Batch]
    members:
      Axes: uints
    results:
      Result: glow_types.reduced(batch, axes)
    verify:
      - all(axis < batch.type.rank for axis in axes)

  ArgExtremum:
    doc: Finds where along an axis the extreme element is.
    abstract: true
    inputs: [Input]
    members:
      Axis: uint
      KeepDims: bool
    results:
      Result: glow_types.indices_like(glow_types.reduced(input, [axis], keep_dims))
    verify:
      - axis < input.type.rank
