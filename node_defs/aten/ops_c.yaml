# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  Cat:
    doc: Calls torch.ops.aten.cat.default.
    op: cat
    inputs:
      tensors: {variadic: true}
    members:
      dim: {type: int, setter: true, default: 0}
    results:
      Result: {type: unknown()}
  Ceil:
    doc: Calls torch.ops.aten.ceil.default.
    op: ceil
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Chunk:
    doc: Calls torch.ops.aten.chunk.default.
    op: chunk
    inputs:
      self: {}
    members:
      chunks: {type: int, setter: true}
      dim: {type: int, setter: true, default: 0}
    results:
      Result: {variadic: true, aliases: self}
  Clamp:
    doc: Calls torch.ops.aten.clamp.default.
    op: clamp
    inputs:
      self: {}
    members:
      min: {type: scalar, optional: true, setter: true}
      max: {type: scalar, optional: true, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  ClampInplace:
    doc: Calls torch.ops.aten.clamp_.default.
    op: clamp_
    inputs:
      self: {}
    members:
      min: {type: scalar, optional: true, setter: true}
      max: {type: scalar, optional: true, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  ClampMax:
    doc: Calls torch.ops.aten.clamp_max.default.
    op: clamp_max
    inputs:
      self: {}
    members:
      max: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  ClampMin:
    doc: Calls torch.ops.aten.clamp_min.default.
    op: clamp_min
    inputs:
      self: {}
    members:
      min: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  ClampTensor:
    doc: Calls torch.ops.aten.clamp.Tensor.
    op: clamp.Tensor
    inputs:
      self: {}
      min: {optional: true}
      max: {optional: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Clone:
    doc: Calls torch.ops.aten.clone.default.
    op: clone
    inputs:
      self: {}
    members:
      memory_format: {type: str, optional: true, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Col2im:
    doc: Calls torch.ops.aten.col2im.default.
    op: col2im
    inputs:
      self: {}
    members:
      output_size: {type: sizes, setter: true}
      kernel_size: {type: ints, setter: true}
      dilation: {type: ints, setter: true}
      padding: {type: ints, setter: true}
      stride: {type: ints, setter: true}
    results:
      Result: {type: unknown()}
  Concat:
    doc: Calls torch.ops.aten.concat.default.
    op: concat
    inputs:
      tensors: {variadic: true}
    members:
      dim: {type: int, setter: true, default: 0}
    results:
      Result: {type: unknown()}
  ConstantPadNd:
    doc: Calls torch.ops.aten.constant_pad_nd.default.
    op: constant_pad_nd
    inputs:
      self: {}
    members:
      pad: {type: sizes, setter: true}
      value: {type: scalar, setter: true, default: 0}
    results:
      Result: {type: unknown()}
  Contiguous:
    doc: Calls torch.ops.aten.contiguous.default.
    op: contiguous
    inputs:
      self: {}
    members:
      memory_format: {type: str, setter: true, default: contiguous_format}
    results:
      Result: {type: unknown(), aliases: self}
  Conv1d:
    doc: Calls torch.ops.aten.conv1d.default.
    op: conv1d
    inputs:
      input: {}
      weight: {}
      bias: {optional: true}
    members:
      stride: {type: sizes, setter: true, default: [1]}
      padding: {type: sizes, setter: true, default: [0]}
      dilation: {type: sizes, setter: true, default: [1]}
      groups: {type: size, setter: true, default: 1}
    results:
      Result: {type: unknown()}
  Conv1dPadding:
    doc: Calls torch.ops.aten.conv1d.padding.
    op: conv1d.padding
    inputs:
      input: {}
      weight: {}
      bias: {optional: true}
    members:
      stride: {type: sizes, setter: true, default: [1]}
      padding: {type: str, setter: true, default: valid}
      dilation: {type: sizes, setter: true, default: [1]}
      groups: {type: size, setter: true, default: 1}
    results:
      Result: {type: unknown()}
  Conv2d:
    doc: Calls torch.ops.aten.conv2d.default.
    op: conv2d
    inputs:
      input: {}
      weight: {}
      bias: {optional: true}
    members:
      stride: {type: sizes, setter: true, default: [1, 1]}
      padding: {type: sizes, setter: true, default: [0, 0]}
      dilation: {type: sizes, setter: true, default: [1, 1]}
      groups: {type: size, setter: true, default: 1}
    results:
      Result: {type: unknown()}
  Conv2dPadding:
    doc: Calls torch.ops.aten.conv2d.padding.
    op: conv2d.padding
    inputs:
      input: {}
      weight: {}
      bias: {optional: true}
    members:
      stride: {type: sizes, setter: true, default: [1, 1]}
      padding: {type: str, setter: true, default: valid}
      dilation: {type: sizes, setter: true, default: [1, 1]}
      groups: {type: size, setter: true, default: 1}
    results:
      Result: {type: unknown()}
  Conv3d:
    doc: Calls torch.ops.aten.conv3d.default.
    op: conv3d
    inputs:
      input: {}
      weight: {}
      bias: {optional: true}
    members:
      stride: {type: sizes, setter: true, default: [1, 1, 1]}
      padding: {type: sizes, setter: true, default: [0, 0, 0]}
      dilation: {type: sizes, setter: true, default: [1, 1, 1]}
      groups: {type: size, setter: true, default: 1}
    results:
      Result: {type: unknown()}
  ConvTranspose1d:
    doc: Calls torch.ops.aten.conv_transpose1d.default.
    op: conv_transpose1d
    inputs:
      input: {}
      weight: {}
      bias: {optional: true}
    members:
      stride: {type: sizes, setter: true, default: [1]}
      padding: {type: sizes, setter: true, default: [0]}
      output_padding: {type: sizes, setter: true, default: [0]}
      groups: {type: size, setter: true, default: 1}
      dilation: {type: sizes, setter: true, default: [1]}
    results:
      Result: {type: unknown()}
  ConvTranspose2dInput:
    doc: Calls torch.ops.aten.conv_transpose2d.input.
    op: conv_transpose2d.input
    inputs:
      input: {}
      weight: {}
      bias: {optional: true}
    members:
      stride: {type: sizes, setter: true, default: [1, 1]}
      padding: {type: sizes, setter: true, default: [0, 0]}
      output_padding: {type: sizes, setter: true, default: [0, 0]}
      groups: {type: size, setter: true, default: 1}
      dilation: {type: sizes, setter: true, default: [1, 1]}
    results:
      Result: {type: unknown()}
  Convolution:
    doc: Calls torch.ops.aten.convolution.default.
    op: convolution
    inputs:
      input: {}
      weight: {}
      bias: {optional: true}
    members:
      stride: {type: sizes, setter: true}
      padding: {type: sizes, setter: true}
      dilation: {type: sizes, setter: true}
      transposed: {type: bool, setter: true}
      output_padding: {type: sizes, setter: true}
      groups: {type: size, setter: true}
    results:
      Result: {type: unknown()}
  ConvolutionBackward:
    doc: Calls torch.ops.aten.convolution_backward.default.
    op: convolution_backward
    inputs:
      grad_output: {}
      input: {}
      weight: {}
    members:
      bias_sizes: {type: sizes, optional: true, setter: true}
      stride: {type: sizes, setter: true}
      padding: {type: sizes, setter: true}
      dilation: {type: sizes, setter: true}
      transposed: {type: bool, setter: true}
      output_padding: {type: sizes, setter: true}
      groups: {type: size, setter: true}
      output_mask: {type: bools, setter: true}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
      Result2: {type: unknown()}
  Copy:
    doc: Calls torch.ops.aten.copy.default.
    op: copy
    inputs:
      self: {}
      src: {}
    members:
      non_blocking: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  CopyInplace:
    doc: Calls torch.ops.aten.copy_.default.
    op: copy_
    inputs:
      self: {}
      src: {}
    members:
      non_blocking: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
  Cos:
    doc: Calls torch.ops.aten.cos.default.
    op: cos
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Cosh:
    doc: Calls torch.ops.aten.cosh.default.
    op: cosh
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  CrossEntropyLoss:
    doc: Calls torch.ops.aten.cross_entropy_loss.default.
    op: cross_entropy_loss
    inputs:
      self: {}
      target: {}
      weight: {optional: true}
    members:
      reduction: {type: int, setter: true, default: 1}
      ignore_index: {type: size, setter: true, default: -100}
      label_smoothing: {type: double, setter: true, default: 0.0}
    results:
      Result: {type: unknown()}
  Cumsum:
    doc: Calls torch.ops.aten.cumsum.default.
    op: cumsum
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  PrivateCdistForward:
    doc: Calls torch.ops.aten._cdist_forward.default.
    op: _cdist_forward
    inputs:
      x1: {}
      x2: {}
    members:
      p: {type: double, setter: true}
      compute_mode: {type: int, optional: true, setter: true}
    results:
      Result: {type: unknown()}
