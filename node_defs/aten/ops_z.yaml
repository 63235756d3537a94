# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  ZeroInplace:
    doc: Calls torch.ops.aten.zero_.default.
    op: zero_
    inputs:
      self: {}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
  Zeros:
    doc: Calls torch.ops.aten.zeros.default.
    op: zeros
    members:
      size: {type: sizes, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  ZerosLike:
    doc: Calls torch.ops.aten.zeros_like.default.
    op: zeros_like
    inputs:
      self: {}
    members:
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
      memory_format: {type: str, optional: true, setter: true}
    results:
      Result: {type: unknown()}
