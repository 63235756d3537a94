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
      Result: tensor("bool", broadcast(lhs, rhs).dims)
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
      - convolution.windows_fit(self)
    examples:
      - {input: "float32[2, 5, 6, 3]", kernels: [3, 2], strides: [2, 1], pads: [1, 0, 2, 1], layout: NHWC}

  AxisReduction:
    doc: Removes one axis by combining its elements.
    abstract: true
    inputs: [Batch]
    members:
      Axis: uint
    results:
      # Glow has no scalars.
      Result: with_dims(batch, batch.dims[:axis] + batch.dims[axis + 1:] or [1])
    verify:
      - axis < batch.type.rank

  AxesReduction:
    doc: Removes several axes by combining their elements.
    abstract: true
    inputs: [Batch]
    members:
      Axes: uints
    results:
      Result: with_dims(batch, [d for i, d in enumerate(batch.dims) if i not in axes] or [1])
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
      Result: tensor("int64", input.dims[:axis] + (1,) * keep_dims + input.dims[axis + 1:] or [1])
    verify:
      - axis < input.type.rank
