# Nodes that move, select and repeat elements.

nodes:
  Reshape:
    doc: Gives the same elements other dims.
    inputs: [Input]
    members:
      Dims: uints
      Layout: {type: str, default: "*"}
    results:
      Result: with_dims(input, dims)
    verify:
      - math.prod(dims) == math.prod(input.dims)
    expand: onnx.Reshape(input, dims, allowzero=1)

  Transpose:
    doc: Reorders the axes.
    inputs: [Input]
    members:
      Shuffle: uints
      Layout: {type: str, default: "*"}
    results:
      Result: with_dims(input, [input.dims[axis] for axis in shuffle])
    verify:
      - sorted(shuffle) == list(range(input.type.rank))
    expand: onnx.Transpose(input, perm=shuffle)

  Concat:
    doc: Joins tensors along one axis.
    inputs:
      Inputs: {variadic: true}
    members:
      Dim: uint
    results:
      Result: >-
        unknown() if not inputs_ else with_dims(inputs_[0], [
          *inputs_[0].dims[:dim], sum(x.dims[dim] for x in inputs_), *inputs_[0].dims[dim + 1:]])
    verify:
      - all(dim < value.type.rank for value in inputs_)
    expand: onnx.Concat(inputs_, axis=dim)

  Slice:
    doc: Cuts out a block that begins at Start and has the result's dims.
    inputs: [Input]
    members:
      Start: uints
    results:
      Result: {infer: "tensor(None, queries.declared_type(self.results[0]).dims)"}
    verify:
      - len(start) == input.type.rank == result.type.rank

  InsertTensor:
    doc: Copies Small into Big at Start, Count times along Axis.
    inputs: [Big, Small]
    members:
      Start: uints
      Count: uint
      Axis: uint
    results:
      Result: big.type

  Pad:
    doc: Extends each axis at both ends.
    inputs: [Input]
    members:
      Mode: {type: PaddingMode, wire: number}
      Pads: ints
      Value: float
    results:
      Result: with_dims(input, [d + sum(pads[i::input.type.rank]) for i, d in enumerate(input.dims)])
    verify:
      - len(pads) == 2 * input.type.rank

  Tile:
    doc: Repeats the input Count times along an axis.
    inputs: [Input]
    members:
      Count: uint
      Axis: uint
    results:
      Result: with_dims(input, [*input.dims[:axis], input.dims[axis] * count, *input.dims[axis + 1:]])

  Broadcast:
    doc: Repeats the input to fill TargetDim, lining its first axis up with Axis.
    inputs: [Input]
    members:
      Axis: uint
      TargetDim: uints
    results:
      Result: with_dims(input, target_dim)

  Flip:
    doc: Reverses one axis.
    inputs: [Input]
    members:
      Axis: uint
    results:
      Result: input.type

  ChannelShuffle:
    doc: Interleaves the groups of the axis numbered Kernel.
    inputs: [Input]
    members:
      Group: uint
      Kernel: uint
    results:
      Result: input.type

  SpaceToDepth:
    doc: Moves square blocks of pixels into the channels.
    inputs: [Input]
    members:
      BlockSize: uint
    results:
      Result: with_dims(input, [input.dims[0], input.dims[1] // block_size, input.dims[2] // block_size, input.dims[-1] * block_size**2])

  ResizeNearest:
    doc: Scales each axis, copying the nearest element.
    inputs: [Input]
    members:
      Scale: floats
    results: [Result]

  ResizeBilinear:
    doc: Scales an image, interpolating between pixels.
    inputs: [Input]
    members:
      Scale: floats
    results: [Result]

  Gather:
    doc: Picks slices by index, along the axis after the batch dims.
    inputs: [Data, Indices]
    members:
      BatchDims: uint
    results:
      Result: with_dims(data, data.dims[:batch_dims] + indices.dims + data.dims[batch_dims + 1:])

  GatherND:
    doc: Picks slices by tuples of indices.
    inputs: [Data, Indices]
    members:
      BatchDims: uint
    results: [Result]

  GatherElements:
    doc: Picks one element for each index, along Dim.
    inputs: [Data, Indices]
    members:
      Dim: uint
    results:
      Result: with_dims(data, indices.dims)

  GatherRanges:
    doc: Joins the given ranges of Data, and counts the elements per example.
    inputs: [Data, Ranges]
    results: [Output, Lengths]

  ScatterData:
    doc: Writes slices into Data at the given indices, or adds them if Cumulative.
    inputs: [Data, Indices, Slices]
    members:
      Cumulative: bool
    results:
      Result: data.type

  IndexAdd:
    doc: Adds Alpha times Source to the indexed slices of the input.
    inputs: [Input, Index, Source]
    members:
      Dim: int
      Alpha: float
    results:
      Result: input.type

  Splat:
    doc: A tensor filled with one value.
    members:
      Value: float
    results: [Result]
    expand: onnx.Expand(literal(value, result.elem_kind), [int(d) for d in result.dims])

  Touch:
    doc: A tensor whose elements are not initialised.
    results: [Result]

  GaussianFill:
    doc: Normally distributed random numbers, in the shape of the input.
    inputs: [Input]
    members:
      Mean: float
      Scale: float
      Seed: float
    results: [Result]
    random: true
