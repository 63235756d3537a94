# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  Hardsigmoid:
    doc: Calls torch.ops.aten.hardsigmoid.default.
    op: hardsigmoid
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  HardsigmoidInplace:
    doc: Calls torch.ops.aten.hardsigmoid_.default.
    op: hardsigmoid_
    inputs:
      self: {}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  Hardswish:
    doc: Calls torch.ops.aten.hardswish.default.
    op: hardswish
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
  HardswishInplace:
    doc: Calls torch.ops.aten.hardswish_.default.
    op: hardswish_
    inputs:
      self: {}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
  Hardtanh:
    doc: Calls torch.ops.aten.hardtanh.default.
    op: hardtanh
    inputs:
      self: {}
    members:
      min_val: {type: scalar, setter: true, default: -1}
      max_val: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown()}
    data_parallel: true
  HardtanhInplace:
    doc: Calls torch.ops.aten.hardtanh_.default.
    op: hardtanh_
    inputs:
      self: {}
    members:
      min_val: {type: scalar, setter: true, default: -1}
      max_val: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
