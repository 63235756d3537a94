# The derivatives of what moves elements, in the notation of derivatives.yaml.

amend:
  Reshape: &same_elements
    derivative:
      data: terms.reshape_like(grad, data)
  Squeeze: *same_elements
  Unsqueeze: *same_elements
  Flatten:
    derivative:
      input: terms.reshape_like(grad, input)
  Transpose:
    derivative:
      data: Transpose(grad, perm=self.perm and sorted(range(len(perm)), key=perm.__getitem__))
  Expand:
    derivative:
      input: derive.unbroadcast(grad, input)
  Concat:
    derivative:
      inputs: derive.concat(self, grad)
  Split:
    derivative:
      input: Concat(grad, axis=axis)
  Slice:
    derivative:
      data: derive.unpick(grad, Slice(terms.positions(data), starts, ends, axes, steps), data)
  Tile:
    derivative:
      input: derive.unpick(grad, Tile(terms.positions(input), repeats), input)
  Pad:
    derivative:
      data: derive.pad_data(self, grad)
      constant_value: derive.pad_constant(self, grad)
  DepthToSpace:
    derivative:
      input: moving.depth_to_space(self, grad)
  SpaceToDepth:
    derivative:
      input: DepthToSpace(grad, blocksize=blocksize, mode=mode)
  CenterCropPad:
    derivative:
      input_data: |
        places = CenterCropPad(Add(terms.positions(input_data), 1), shape, axes=self.axes)
        derive.unpick_padded(grad, places, input_data)
  ReverseSequence:
    derivative:
      input: ReverseSequence(grad, sequence_lens, batch_axis=batch_axis, time_axis=time_axis)

  # Indexing
  Gather:
    derivative:
      data: derive.gather(self, grad)
  GatherElements:
    derivative:
      data: derive.unpick(grad, GatherElements(terms.positions(data), indices, axis=axis), data)
  GatherND:
    derivative:
      data: |
        places = GatherND(terms.positions(data), indices, batch_dims=batch_dims)
        derive.unpick(grad, places, data)
  Compress:
    derivative:
      input: derive.unpick(grad, Compress(terms.positions(input), condition, axis=axis), input)
  TopK:
    derivative:
      X: ScatterElements(terms.filled(0.0, x), indices, grad, axis=axis)
  ScatterElements: &scatter
    derivative:
      data: moving.scatter(self, grad)[0]
      updates: moving.scatter(self, grad)[1]
  ScatterND: *scatter
