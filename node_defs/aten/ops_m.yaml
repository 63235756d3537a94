# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  MaskedFillInplaceScalar:
    doc: Calls torch.ops.aten.masked_fill_.Scalar.
    op: masked_fill_.Scalar
    inputs:
      self: {}
      mask: {}
    members:
      value: {type: scalar, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
  MaskedFillInplaceTensor:
    doc: Calls torch.ops.aten.masked_fill_.Tensor.
    op: masked_fill_.Tensor
    inputs:
      self: {}
      mask: {}
      value: {}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
  MaskedFillScalar:
    doc: Calls torch.ops.aten.masked_fill.Scalar.
    op: masked_fill.Scalar
    inputs:
      self: {}
      mask: {}
    members:
      value: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  MaskedFillTensor:
    doc: Calls torch.ops.aten.masked_fill.Tensor.
    op: masked_fill.Tensor
    inputs:
      self: {}
      mask: {}
      value: {}
    results:
      Result: {type: unknown()}
  MaskedScatter:
    doc: Calls torch.ops.aten.masked_scatter.default.
    op: masked_scatter
    inputs:
      self: {}
      mask: {}
      source: {}
    results:
      Result: {type: unknown()}
  Matmul:
    doc: Calls torch.ops.aten.matmul.default.
    op: matmul
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
  Max:
    doc: Calls torch.ops.aten.max.default.
    op: max
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
  MaxDim:
    doc: Calls torch.ops.aten.max.dim.
    op: max.dim
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
      keepdim: {type: bool, setter: true, default: false}
    results:
      values: {type: unknown()}
      indices: {type: unknown()}
  MaxPool1d:
    doc: Calls torch.ops.aten.max_pool1d.default.
    op: max_pool1d
    inputs:
      self: {}
    members:
      kernel_size: {type: ints, setter: true}
      stride: {type: ints, setter: true, default: []}
      padding: {type: ints, setter: true, default: [0]}
      dilation: {type: ints, setter: true, default: [1]}
      ceil_mode: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  MaxPool2d:
    doc: Calls torch.ops.aten.max_pool2d.default.
    op: max_pool2d
    inputs:
      self: {}
    members:
      kernel_size: {type: ints, setter: true}
      stride: {type: ints, setter: true, default: []}
      padding: {type: ints, setter: true, default: [0, 0]}
      dilation: {type: ints, setter: true, default: [1, 1]}
      ceil_mode: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  MaxPool2dWithIndices:
    doc: Calls torch.ops.aten.max_pool2d_with_indices.default.
    op: max_pool2d_with_indices
    inputs:
      self: {}
    members:
      kernel_size: {type: ints, setter: true}
      stride: {type: ints, setter: true, default: []}
      padding: {type: ints, setter: true, default: [0, 0]}
      dilation: {type: ints, setter: true, default: [1, 1]}
      ceil_mode: {type: bool, setter: true, default: false}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
  MaxPool2dWithIndicesBackward:
    doc: Calls torch.ops.aten.max_pool2d_with_indices_backward.default.
    op: max_pool2d_with_indices_backward
    inputs:
      grad_output: {}
      self: {}
      indices: {}
    members:
      kernel_size: {type: ints, setter: true}
      stride: {type: ints, setter: true}
      padding: {type: ints, setter: true}
      dilation: {type: ints, setter: true}
      ceil_mode: {type: bool, setter: true}
    results:
      Result: {type: unknown()}
  MaxPool3d:
    doc: Calls torch.ops.aten.max_pool3d.default.
    op: max_pool3d
    inputs:
      self: {}
    members:
      kernel_size: {type: ints, setter: true}
      stride: {type: ints, setter: true, default: []}
      padding: {type: ints, setter: true, default: [0, 0, 0]}
      dilation: {type: ints, setter: true, default: [1, 1, 1]}
      ceil_mode: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  MaxPool3dWithIndices:
    doc: Calls torch.ops.aten.max_pool3d_with_indices.default.
    op: max_pool3d_with_indices
    inputs:
      self: {}
    members:
      kernel_size: {type: ints, setter: true}
      stride: {type: ints, setter: true, default: []}
      padding: {type: ints, setter: true, default: [0, 0, 0]}
      dilation: {type: ints, setter: true, default: [1, 1, 1]}
      ceil_mode: {type: bool, setter: true, default: false}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
  Maximum:
    doc: Calls torch.ops.aten.maximum.default.
    op: maximum
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Mean:
    doc: Calls torch.ops.aten.mean.default.
    op: mean
    inputs:
      self: {}
    members:
      dtype: {type: elem_kind, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  MeanDim:
    doc: Calls torch.ops.aten.mean.dim.
    op: mean.dim
    inputs:
      self: {}
    members:
      dim: {type: ints, optional: true, setter: true}
      keepdim: {type: bool, setter: true, default: false}
      dtype: {type: elem_kind, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  Meshgrid:
    doc: Calls torch.ops.aten.meshgrid.default.
    op: meshgrid
    inputs:
      tensors: {variadic: true}
    results:
      Result: {variadic: true, aliases: tensors}
  MeshgridIndexing:
    doc: Calls torch.ops.aten.meshgrid.indexing.
    op: meshgrid.indexing
    inputs:
      tensors: {variadic: true}
    members:
      indexing: {type: str, setter: true}
    results:
      Result: {variadic: true, aliases: tensors}
  Min:
    doc: Calls torch.ops.aten.min.default.
    op: min
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
  MinDim:
    doc: Calls torch.ops.aten.min.dim.
    op: min.dim
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
      keepdim: {type: bool, setter: true, default: false}
    results:
      values: {type: unknown()}
      indices: {type: unknown()}
  Minimum:
    doc: Calls torch.ops.aten.minimum.default.
    op: minimum
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Mish:
    doc: Calls torch.ops.aten.mish.default.
    op: mish
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Mm:
    doc: Calls torch.ops.aten.mm.default.
    op: mm
    inputs:
      self: {}
      mat2: {}
    results:
      Result: {type: unknown()}
  MovedimInt:
    doc: Calls torch.ops.aten.movedim.int.
    op: movedim.int
    inputs:
      self: {}
    members:
      source: {type: int, setter: true}
      destination: {type: int, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  MseLoss:
    doc: Calls torch.ops.aten.mse_loss.default.
    op: mse_loss
    inputs:
      self: {}
      target: {}
    members:
      reduction: {type: int, setter: true, default: 1}
    results:
      Result: {type: unknown()}
  MulInplaceScalar:
    doc: Calls torch.ops.aten.mul_.Scalar.
    op: mul_.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  MulInplaceTensor:
    doc: Calls torch.ops.aten.mul_.Tensor.
    op: mul_.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  MulScalar:
    doc: Calls torch.ops.aten.mul.Scalar.
    op: mul.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  MulTensor:
    doc: Calls torch.ops.aten.mul.Tensor.
    op: mul.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
