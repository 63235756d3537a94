# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  PrivateSafeSoftmax:
    doc: Calls torch.ops.aten._safe_softmax.default.
    op: _safe_softmax
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  PrivateScaledDotProductFlashAttentionForCpu:
    doc: Calls torch.ops.aten._scaled_dot_product_flash_attention_for_cpu.default.
    op: _scaled_dot_product_flash_attention_for_cpu
    inputs:
      query: {}
      key: {}
      value: {}
      attn_mask: {optional: true}
    members:
      dropout_p: {type: double, setter: true, default: 0.0}
      is_causal: {type: bool, setter: true, default: false}
      scale: {type: double, optional: true, setter: true}
    results:
      output: {type: unknown()}
      logsumexp: {type: unknown()}
    random: true
  PrivateSoftmax:
    doc: Calls torch.ops.aten._softmax.default.
    op: _softmax
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
      half_to_float: {type: bool, setter: true}
    results:
      Result: {type: unknown()}
  ScalarTensor:
    doc: Calls torch.ops.aten.scalar_tensor.default.
    op: scalar_tensor
    members:
      s: {type: scalar, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  ScaledDotProductAttention:
    doc: Calls torch.ops.aten.scaled_dot_product_attention.default.
    op: scaled_dot_product_attention
    inputs:
      query: {}
      key: {}
      value: {}
      attn_mask: {optional: true}
    members:
      dropout_p: {type: double, setter: true, default: 0.0}
      is_causal: {type: bool, setter: true, default: false}
      scale: {type: double, optional: true, setter: true}
      enable_gqa: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
    random: true
  ScatterAdd:
    doc: Calls torch.ops.aten.scatter_add.default.
    op: scatter_add
    inputs:
      self: {}
      index: {}
      src: {}
    members:
      dim: {type: int, setter: true}
    results:
      Result: {type: unknown()}
  ScatterReduceTwo:
    doc: Calls torch.ops.aten.scatter_reduce.two.
    op: scatter_reduce.two
    inputs:
      self: {}
      index: {}
      src: {}
    members:
      dim: {type: int, setter: true}
      reduce: {type: str, setter: true}
      include_self: {type: bool, setter: true, default: true}
    results:
      Result: {type: unknown()}
  ScatterSrc:
    doc: Calls torch.ops.aten.scatter.src.
    op: scatter.src
    inputs:
      self: {}
      index: {}
      src: {}
    members:
      dim: {type: int, setter: true}
    results:
      Result: {type: unknown()}
  ScatterValue:
    doc: Calls torch.ops.aten.scatter.value.
    op: scatter.value
    inputs:
      self: {}
      index: {}
    members:
      dim: {type: int, setter: true}
      value: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
  SelectInt:
    doc: Calls torch.ops.aten.select.int.
    op: select.int
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
      index: {type: size, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  SelectScatter:
    doc: Calls torch.ops.aten.select_scatter.default.
    op: select_scatter
    inputs:
      self: {}
      src: {}
    members:
      dim: {type: int, setter: true}
      index: {type: size, setter: true}
    results:
      Result: {type: unknown()}
  Sigmoid:
    doc: Calls torch.ops.aten.sigmoid.default.
    op: sigmoid
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  SigmoidInplace:
    doc: Calls torch.ops.aten.sigmoid_.default.
    op: sigmoid_
    inputs:
      self: {}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  Sign:
    doc: Calls torch.ops.aten.sign.default.
    op: sign
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Silu:
    doc: Calls torch.ops.aten.silu.default.
    op: silu
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  SiluInplace:
    doc: Calls torch.ops.aten.silu_.default.
    op: silu_
    inputs:
      self: {}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  Sin:
    doc: Calls torch.ops.aten.sin.default.
    op: sin
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Sinh:
    doc: Calls torch.ops.aten.sinh.default.
    op: sinh
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  SliceScatter:
    doc: Calls torch.ops.aten.slice_scatter.default.
    op: slice_scatter
    inputs:
      self: {}
      src: {}
    members:
      dim: {type: int, setter: true, default: 0}
      start: {type: size, optional: true, setter: true}
      end: {type: size, optional: true, setter: true}
      step: {type: size, setter: true, default: 1}
    results:
      Result: {type: unknown()}
  SliceTensor:
    doc: Calls torch.ops.aten.slice.Tensor.
    op: slice.Tensor
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true, default: 0}
      start: {type: size, optional: true, setter: true}
      end: {type: size, optional: true, setter: true}
      step: {type: size, setter: true, default: 1}
    results:
      Result: {type: unknown(), aliases: self}
  SoftmaxInt:
    doc: Calls torch.ops.aten.softmax.int.
    op: softmax.int
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  Softplus:
    doc: Calls torch.ops.aten.softplus.default.
    op: softplus
    inputs:
      self: {}
    members:
      beta: {type: scalar, setter: true, default: 1}
      threshold: {type: scalar, setter: true, default: 20}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Sort:
    doc: Calls torch.ops.aten.sort.default.
    op: sort
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true, default: -1}
      descending: {type: bool, setter: true, default: false}
    results:
      values: {type: unknown()}
      indices: {type: unknown()}
  SplitTensor:
    doc: Calls torch.ops.aten.split.Tensor.
    op: split.Tensor
    inputs:
      self: {}
    members:
      split_size: {type: size, setter: true}
      dim: {type: int, setter: true, default: 0}
    results:
      Result: {variadic: true, aliases: self}
  SplitWithSizes:
    doc: Calls torch.ops.aten.split_with_sizes.default.
    op: split_with_sizes
    inputs:
      self: {}
    members:
      split_sizes: {type: sizes, setter: true}
      dim: {type: int, setter: true, default: 0}
    results:
      Result: {variadic: true, aliases: self}
  Sqrt:
    doc: Calls torch.ops.aten.sqrt.default.
    op: sqrt
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Square:
    doc: Calls torch.ops.aten.square.default.
    op: square
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Squeeze:
    doc: Calls torch.ops.aten.squeeze.default.
    op: squeeze
    inputs:
      self: {}
    results:
      Result: {type: unknown(), aliases: self}
  SqueezeDim:
    doc: Calls torch.ops.aten.squeeze.dim.
    op: squeeze.dim
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  SqueezeDims:
    doc: Calls torch.ops.aten.squeeze.dims.
    op: squeeze.dims
    inputs:
      self: {}
    members:
      dim: {type: ints, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  Stack:
    doc: Calls torch.ops.aten.stack.default.
    op: stack
    inputs:
      tensors: {variadic: true}
    members:
      dim: {type: int, setter: true, default: 0}
    results:
      Result: {type: unknown()}
  StdCorrection:
    doc: Calls torch.ops.aten.std.correction.
    op: std.correction
    inputs:
      self: {}
    members:
      dim: {type: ints, optional: true, setter: true}
      correction: {type: scalar, optional: true, setter: true}
      keepdim: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  SubInplaceScalar:
    doc: Calls torch.ops.aten.sub_.Scalar.
    op: sub_.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
      alpha: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  SubInplaceTensor:
    doc: Calls torch.ops.aten.sub_.Tensor.
    op: sub_.Tensor
    inputs:
      self: {}
      other: {}
    members:
      alpha: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  SubScalar:
    doc: Calls torch.ops.aten.sub.Scalar.
    op: sub.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
      alpha: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown()}
    data_parallel: true
  SubTensor:
    doc: Calls torch.ops.aten.sub.Tensor.
    op: sub.Tensor
    inputs:
      self: {}
      other: {}
    members:
      alpha: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Sum:
    doc: Calls torch.ops.aten.sum.default.
    op: sum
    inputs:
      self: {}
    members:
      dtype: {type: elem_kind, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  SumDimIntList:
    doc: Calls torch.ops.aten.sum.dim_IntList.
    op: sum.dim_IntList
    inputs:
      self: {}
    members:
      dim: {type: ints, optional: true, setter: true}
      keepdim: {type: bool, setter: true, default: false}
      dtype: {type: elem_kind, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  Swapaxes:
    doc: Calls torch.ops.aten.swapaxes.default.
    op: swapaxes
    inputs:
      self: {}
    members:
      axis0: {type: int, setter: true}
      axis1: {type: int, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  SymConstrainRangeForSize:
    doc: Calls torch.ops.aten.sym_constrain_range_for_size.default.
    op: sym_constrain_range_for_size
    members:
      size: {type: scalar, setter: true}
      min: {type: int, optional: true, setter: true}
      max: {type: int, optional: true, setter: true}
    side_effects: true
  SymIsContiguous:
    doc: Calls torch.ops.aten.sym_is_contiguous.default.
    op: sym_is_contiguous
    inputs:
      self: {}
    members:
      memory_format: {type: str, setter: true, default: contiguous_format}
    results:
      Result: {type: unknown()}
  SymNumel:
    doc: Calls torch.ops.aten.sym_numel.default.
    op: sym_numel
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
  SymSizeInt:
    doc: Calls torch.ops.aten.sym_size.int.
    op: sym_size.int
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
    results:
      Result: {type: unknown()}
  SymStorageOffset:
    doc: Calls torch.ops.aten.sym_storage_offset.default.
    op: sym_storage_offset
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
  SymStrideInt:
    doc: Calls torch.ops.aten.sym_stride.int.
    op: sym_stride.int
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
    results:
      Result: {type: unknown()}
