# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  Baddbmm:
    doc: Calls torch.ops.aten.baddbmm.default.
    op: baddbmm
    inputs:
      self: {}
      batch1: {}
      batch2: {}
    members:
      beta: {type: scalar, setter: true, default: 1}
      alpha: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown()}
  BatchNorm:
    doc: Calls torch.ops.aten.batch_norm.default.
    op: batch_norm
    inputs:
      input: {}
      weight: {optional: true}
      bias: {optional: true}
      running_mean: {optional: true}
      running_var: {optional: true}
    members:
      training: {type: bool, setter: true}
      momentum: {type: double, setter: true}
      eps: {type: double, setter: true}
      cudnn_enabled: {type: bool, setter: true}
    results:
      Result: {type: unknown()}
    overwrites: [running_mean, running_var]
  BitwiseAndScalar:
    doc: Calls torch.ops.aten.bitwise_and.Scalar.
    op: bitwise_and.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  BitwiseAndTensor:
    doc: Calls torch.ops.aten.bitwise_and.Tensor.
    op: bitwise_and.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  BitwiseNot:
    doc: Calls torch.ops.aten.bitwise_not.default.
    op: bitwise_not
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  BitwiseOrScalar:
    doc: Calls torch.ops.aten.bitwise_or.Scalar.
    op: bitwise_or.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  BitwiseOrTensor:
    doc: Calls torch.ops.aten.bitwise_or.Tensor.
    op: bitwise_or.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  BitwiseXorScalar:
    doc: Calls torch.ops.aten.bitwise_xor.Scalar.
    op: bitwise_xor.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  BitwiseXorTensor:
    doc: Calls torch.ops.aten.bitwise_xor.Tensor.
    op: bitwise_xor.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Bmm:
    doc: Calls torch.ops.aten.bmm.default.
    op: bmm
    inputs:
      self: {}
      mat2: {}
    results:
      Result: {type: unknown()}
  BroadcastTensors:
    doc: Calls torch.ops.aten.broadcast_tensors.default.
    op: broadcast_tensors
    inputs:
      tensors: {variadic: true}
    results:
      Result: {variadic: true, aliases: tensors}
  BroadcastTo:
    doc: Calls torch.ops.aten.broadcast_to.default.
    op: broadcast_to
    inputs:
      self: {}
    members:
      size: {type: sizes, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
