# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  DunderOrTensor:
    doc: Calls torch.ops.aten.__or__.Tensor.
    op: __or__.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
  OneHot:
    doc: Calls torch.ops.aten.one_hot.default.
    op: one_hot
    inputs:
      self: {}
    members:
      num_classes: {type: int, setter: true, default: -1}
    results:
      Result: {type: unknown()}
  Ones:
    doc: Calls torch.ops.aten.ones.default.
    op: ones
    members:
      size: {type: sizes, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  OnesLike:
    doc: Calls torch.ops.aten.ones_like.default.
    op: ones_like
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
  Outer:
    doc: Calls torch.ops.aten.outer.default.
    op: outer
    inputs:
      self: {}
      vec2: {}
    results:
      Result: {type: unknown()}
