# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  Detach:
    doc: Calls torch.ops.aten.detach.default.
    op: detach
    inputs:
      self: {}
    results:
      Result: {type: unknown(), aliases: self}
  DetachInplace:
    doc: Calls torch.ops.aten.detach_.default.
    op: detach_
    inputs:
      self: {}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
  Diagonal:
    doc: Calls torch.ops.aten.diagonal.default.
    op: diagonal
    inputs:
      self: {}
    members:
      offset: {type: int, setter: true, default: 0}
      dim1: {type: int, setter: true, default: 0}
      dim2: {type: int, setter: true, default: 1}
    results:
      Result: {type: unknown(), aliases: self}
  Diff:
    doc: Calls torch.ops.aten.diff.default.
    op: diff
    inputs:
      self: {}
      prepend: {optional: true}
      append: {optional: true}
    members:
      n: {type: int, setter: true, default: 1}
      dim: {type: int, setter: true, default: -1}
    results:
      Result: {type: unknown()}
  DivInplaceScalar:
    doc: Calls torch.ops.aten.div_.Scalar.
    op: div_.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  DivInplaceTensor:
    doc: Calls torch.ops.aten.div_.Tensor.
    op: div_.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  DivScalar:
    doc: Calls torch.ops.aten.div.Scalar.
    op: div.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  DivScalarMode:
    doc: Calls torch.ops.aten.div.Scalar_mode.
    op: div.Scalar_mode
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
      rounding_mode: {type: str, optional: true, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  DivTensor:
    doc: Calls torch.ops.aten.div.Tensor.
    op: div.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  DivTensorMode:
    doc: Calls torch.ops.aten.div.Tensor_mode.
    op: div.Tensor_mode
    inputs:
      self: {}
      other: {}
    members:
      rounding_mode: {type: str, optional: true, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Dropout:
    doc: Calls torch.ops.aten.dropout.default.
    op: dropout
    inputs:
      input: {}
    members:
      p: {type: double, setter: true}
      train: {type: bool, setter: true}
    results:
      Result: {type: unknown(), aliases: input}
    random: true
  DropoutInplace:
    doc: Calls torch.ops.aten.dropout_.default.
    op: dropout_
    inputs:
      self: {}
    members:
      p: {type: double, setter: true}
      train: {type: bool, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    random: true
