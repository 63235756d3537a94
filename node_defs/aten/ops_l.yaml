# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  LayerNorm:
    doc: Calls torch.ops.aten.layer_norm.default.
    op: layer_norm
    inputs:
      input: {}
      weight: {optional: true}
      bias: {optional: true}
    members:
      normalized_shape: {type: sizes, setter: true}
      eps: {type: double, setter: true, default: 1.0e-05}
      cudnn_enable: {type: bool, setter: true, default: true}
    results:
      Result: {type: unknown()}
  LeScalar:
    doc: Calls torch.ops.aten.le.Scalar.
    op: le.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  LeTensor:
    doc: Calls torch.ops.aten.le.Tensor.
    op: le.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  LeakyRelu:
    doc: Calls torch.ops.aten.leaky_relu.default.
    op: leaky_relu
    inputs:
      self: {}
    members:
      negative_slope: {type: scalar, setter: true, default: 0.01}
    results:
      Result: {type: unknown()}
    data_parallel: true
  LeakyReluInplace:
    doc: Calls torch.ops.aten.leaky_relu_.default.
    op: leaky_relu_
    inputs:
      self: {}
    members:
      negative_slope: {type: scalar, setter: true, default: 0.01}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  LiftFreshCopy:
    doc: Calls torch.ops.aten.lift_fresh_copy.default.
    op: lift_fresh_copy
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
  LinalgVectorNorm:
    doc: Calls torch.ops.aten.linalg_vector_norm.default.
    op: linalg_vector_norm
    inputs:
      self: {}
    members:
      ord: {type: scalar, setter: true, default: 2}
      dim: {type: ints, optional: true, setter: true}
      keepdim: {type: bool, setter: true, default: false}
      dtype: {type: elem_kind, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  Linear:
    doc: Calls torch.ops.aten.linear.default.
    op: linear
    inputs:
      input: {}
      weight: {}
      bias: {optional: true}
    results:
      Result: {type: unknown()}
  Linspace:
    doc: Calls torch.ops.aten.linspace.default.
    op: linspace
    members:
      start: {type: scalar, setter: true}
      end: {type: scalar, setter: true}
      steps: {type: int, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  Log:
    doc: Calls torch.ops.aten.log.default.
    op: log
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Log10:
    doc: Calls torch.ops.aten.log10.default.
    op: log10
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Log1p:
    doc: Calls torch.ops.aten.log1p.default.
    op: log1p
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Log2:
    doc: Calls torch.ops.aten.log2.default.
    op: log2
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  LogSigmoid:
    doc: Calls torch.ops.aten.log_sigmoid.default.
    op: log_sigmoid
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
  LogSoftmaxInt:
    doc: Calls torch.ops.aten.log_softmax.int.
    op: log_softmax.int
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  LogicalAnd:
    doc: Calls torch.ops.aten.logical_and.default.
    op: logical_and
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  LogicalNot:
    doc: Calls torch.ops.aten.logical_not.default.
    op: logical_not
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  LogicalOr:
    doc: Calls torch.ops.aten.logical_or.default.
    op: logical_or
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  LogicalXor:
    doc: Calls torch.ops.aten.logical_xor.default.
    op: logical_xor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Logsumexp:
    doc: Calls torch.ops.aten.logsumexp.default.
    op: logsumexp
    inputs:
      self: {}
    members:
      dim: {type: ints, setter: true}
      keepdim: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  LstmInput:
    doc: Calls torch.ops.aten.lstm.input.
    op: lstm.input
    inputs:
      input: {}
      hx: {variadic: true}
      params: {variadic: true}
    members:
      has_biases: {type: bool, setter: true}
      num_layers: {type: int, setter: true}
      dropout: {type: double, setter: true}
      train: {type: bool, setter: true}
      bidirectional: {type: bool, setter: true}
      batch_first: {type: bool, setter: true}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
      Result2: {type: unknown()}
    random: true
  LtScalar:
    doc: Calls torch.ops.aten.lt.Scalar.
    op: lt.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  LtTensor:
    doc: Calls torch.ops.aten.lt.Tensor.
    op: lt.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  PrivateLocalScalarDense:
    doc: Calls torch.ops.aten._local_scalar_dense.default.
    op: _local_scalar_dense
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
  PrivateLogSoftmax:
    doc: Calls torch.ops.aten._log_softmax.default.
    op: _log_softmax
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
      half_to_float: {type: bool, setter: true}
    results:
      Result: {type: unknown()}
