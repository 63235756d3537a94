# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  Abs:
    doc: Calls torch.ops.aten.abs.default.
    op: abs
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Acos:
    doc: Calls torch.ops.aten.acos.default.
    op: acos
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Acosh:
    doc: Calls torch.ops.aten.acosh.default.
    op: acosh
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  AdaptiveAvgPool1d:
    doc: Calls torch.ops.aten.adaptive_avg_pool1d.default.
    op: adaptive_avg_pool1d
    inputs:
      self: {}
    members:
      output_size: {type: ints, setter: true}
    results:
      Result: {type: unknown()}
  AdaptiveAvgPool2d:
    doc: Calls torch.ops.aten.adaptive_avg_pool2d.default.
    op: adaptive_avg_pool2d
    inputs:
      self: {}
    members:
      output_size: {type: sizes, setter: true}
    results:
      Result: {type: unknown()}
  AdaptiveAvgPool3d:
    doc: Calls torch.ops.aten.adaptive_avg_pool3d.default.
    op: adaptive_avg_pool3d
    inputs:
      self: {}
    members:
      output_size: {type: sizes, setter: true}
    results:
      Result: {type: unknown()}
  AdaptiveMaxPool2d:
    doc: Calls torch.ops.aten.adaptive_max_pool2d.default.
    op: adaptive_max_pool2d
    inputs:
      self: {}
    members:
      output_size: {type: ints, setter: true}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
  AddInplaceScalar:
    doc: Calls torch.ops.aten.add_.Scalar.
    op: add_.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
      alpha: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  AddInplaceTensor:
    doc: Calls torch.ops.aten.add_.Tensor.
    op: add_.Tensor
    inputs:
      self: {}
      other: {}
    members:
      alpha: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  AddScalar:
    doc: Calls torch.ops.aten.add.Scalar.
    op: add.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
      alpha: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown()}
    data_parallel: true
  AddTensor:
    doc: Calls torch.ops.aten.add.Tensor.
    op: add.Tensor
    inputs:
      self: {}
      other: {}
    members:
      alpha: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Addmm:
    doc: Calls torch.ops.aten.addmm.default.
    op: addmm
    inputs:
      self: {}
      mat1: {}
      mat2: {}
    members:
      beta: {type: scalar, setter: true, default: 1}
      alpha: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown()}
  Alias:
    doc: Calls torch.ops.aten.alias.default.
    op: alias
    inputs:
      self: {}
    results:
      Result: {type: unknown(), aliases: self}
  All:
    doc: Calls torch.ops.aten.all.default.
    op: all
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
  AllDim:
    doc: Calls torch.ops.aten.all.dim.
    op: all.dim
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
      keepdim: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  Amax:
    doc: Calls torch.ops.aten.amax.default.
    op: amax
    inputs:
      self: {}
    members:
      dim: {type: ints, setter: true, default: []}
      keepdim: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  Amin:
    doc: Calls torch.ops.aten.amin.default.
    op: amin
    inputs:
      self: {}
    members:
      dim: {type: ints, setter: true, default: []}
      keepdim: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  Any:
    doc: Calls torch.ops.aten.any.default.
    op: any
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
  AnyDim:
    doc: Calls torch.ops.aten.any.dim.
    op: any.dim
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
      keepdim: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  AnyDims:
    doc: Calls torch.ops.aten.any.dims.
    op: any.dims
    inputs:
      self: {}
    members:
      dim: {type: ints, optional: true, setter: true}
      keepdim: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  Arange:
    doc: Calls torch.ops.aten.arange.default.
    op: arange
    members:
      end: {type: scalar, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  ArangeStart:
    doc: Calls torch.ops.aten.arange.start.
    op: arange.start
    members:
      start: {type: scalar, setter: true}
      end: {type: scalar, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  ArangeStartStep:
    doc: Calls torch.ops.aten.arange.start_step.
    op: arange.start_step
    members:
      start: {type: scalar, setter: true}
      end: {type: scalar, setter: true}
      step: {type: scalar, setter: true, default: 1}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  Argmax:
    doc: Calls torch.ops.aten.argmax.default.
    op: argmax
    inputs:
      self: {}
    members:
      dim: {type: int, optional: true, setter: true}
      keepdim: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  Argmin:
    doc: Calls torch.ops.aten.argmin.default.
    op: argmin
    inputs:
      self: {}
    members:
      dim: {type: int, optional: true, setter: true}
      keepdim: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  Argsort:
    doc: Calls torch.ops.aten.argsort.default.
    op: argsort
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true, default: -1}
      descending: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  AsStrided:
    doc: Calls torch.ops.aten.as_strided.default.
    op: as_strided
    inputs:
      self: {}
    members:
      size: {type: sizes, setter: true}
      stride: {type: sizes, setter: true}
      storage_offset: {type: size, optional: true, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  Asin:
    doc: Calls torch.ops.aten.asin.default.
    op: asin
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Asinh:
    doc: Calls torch.ops.aten.asinh.default.
    op: asinh
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Atan:
    doc: Calls torch.ops.aten.atan.default.
    op: atan
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Atan2:
    doc: Calls torch.ops.aten.atan2.default.
    op: atan2
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Atan2Out:
    doc: Calls torch.ops.aten.atan2.out.
    op: atan2.out
    inputs:
      self: {}
      other: {}
      out: {}
    results:
      Result: {type: unknown(), aliases: out}
    overwrites: [out]
    data_parallel: true
  Atanh:
    doc: Calls torch.ops.aten.atanh.default.
    op: atanh
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  AvgPool1d:
    doc: Calls torch.ops.aten.avg_pool1d.default.
    op: avg_pool1d
    inputs:
      self: {}
    members:
      kernel_size: {type: ints, setter: true}
      stride: {type: ints, setter: true, default: []}
      padding: {type: ints, setter: true, default: [0]}
      ceil_mode: {type: bool, setter: true, default: false}
      count_include_pad: {type: bool, setter: true, default: true}
    results:
      Result: {type: unknown()}
  AvgPool2d:
    doc: Calls torch.ops.aten.avg_pool2d.default.
    op: avg_pool2d
    inputs:
      self: {}
    members:
      kernel_size: {type: ints, setter: true}
      stride: {type: ints, setter: true, default: []}
      padding: {type: ints, setter: true, default: [0, 0]}
      ceil_mode: {type: bool, setter: true, default: false}
      count_include_pad: {type: bool, setter: true, default: true}
      divisor_override: {type: int, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  AvgPool2dBackward:
    doc: Calls torch.ops.aten.avg_pool2d_backward.default.
    op: avg_pool2d_backward
    inputs:
      grad_output: {}
      self: {}
    members:
      kernel_size: {type: ints, setter: true}
      stride: {type: ints, setter: true}
      padding: {type: ints, setter: true}
      ceil_mode: {type: bool, setter: true}
      count_include_pad: {type: bool, setter: true}
      divisor_override: {type: int, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  AvgPool3d:
    doc: Calls torch.ops.aten.avg_pool3d.default.
    op: avg_pool3d
    inputs:
      self: {}
    members:
      kernel_size: {type: ints, setter: true}
      stride: {type: ints, setter: true, default: []}
      padding: {type: ints, setter: true, default: [0, 0, 0]}
      ceil_mode: {type: bool, setter: true, default: false}
      count_include_pad: {type: bool, setter: true, default: true}
      divisor_override: {type: int, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  DunderAndTensor:
    doc: Calls torch.ops.aten.__and__.Tensor.
    op: __and__.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
  PrivateAdaptiveAvgPool2d:
    doc: Calls torch.ops.aten._adaptive_avg_pool2d.default.
    op: _adaptive_avg_pool2d
    inputs:
      self: {}
    members:
      output_size: {type: sizes, setter: true}
    results:
      Result: {type: unknown()}
  PrivateAdaptiveAvgPool2dBackward:
    doc: Calls torch.ops.aten._adaptive_avg_pool2d_backward.default.
    op: _adaptive_avg_pool2d_backward
    inputs:
      grad_output: {}
      self: {}
    results:
      Result: {type: unknown()}
  PrivateAdaptiveAvgPool3d:
    doc: Calls torch.ops.aten._adaptive_avg_pool3d.default.
    op: _adaptive_avg_pool3d
    inputs:
      self: {}
    members:
      output_size: {type: sizes, setter: true}
    results:
      Result: {type: unknown()}
  PrivateAssertAsyncMsg:
    doc: Calls torch.ops.aten._assert_async.msg.
    op: _assert_async.msg
    inputs:
      self: {}
    members:
      assert_msg: {type: str, setter: true}
    side_effects: true
  PrivateAssertScalar:
    doc: Calls torch.ops.aten._assert_scalar.default.
    op: _assert_scalar
    members:
      self: {type: scalar, setter: true}
      assert_msg: {type: str, setter: true}
    side_effects: true
  PrivateAssertTensorMetadata:
    doc: Calls torch.ops.aten._assert_tensor_metadata.default.
    op: _assert_tensor_metadata
    inputs:
      a: {}
    members:
      size: {type: sizes, optional: true, setter: true}
      stride: {type: sizes, optional: true, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
    side_effects: true
