# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  WhereScalar:
    doc: Calls torch.ops.aten.where.Scalar.
    op: where.Scalar
    inputs:
      condition: {}
    members:
      self: {type: scalar, setter: true}
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
  WhereScalarOther:
    doc: Calls torch.ops.aten.where.ScalarOther.
    op: where.ScalarOther
    inputs:
      condition: {}
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
  WhereScalarSelf:
    doc: Calls torch.ops.aten.where.ScalarSelf.
    op: where.ScalarSelf
    inputs:
      condition: {}
      other: {}
    members:
      self: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
  WhereSelf:
    doc: Calls torch.ops.aten.where.self.
    op: where.self
    inputs:
      condition: {}
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
