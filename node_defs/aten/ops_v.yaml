# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  VarCorrection:
    doc: Calls torch.ops.aten.var.correction.
    op: var.correction
    inputs:
      self: {}
    members:
      dim: {type: ints, optional: true, setter: true}
      correction: {type: scalar, optional: true, setter: true}
      keepdim: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  VarDim:
    doc: Calls torch.ops.aten.var.dim.
    op: var.dim
    inputs:
      self: {}
    members:
      dim: {type: ints, optional: true, setter: true}
      unbiased: {type: bool, setter: true, default: true}
      keepdim: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  VarMeanCorrection:
    doc: Calls torch.ops.aten.var_mean.correction.
    op: var_mean.correction
    inputs:
      self: {}
    members:
      dim: {type: ints, optional: true, setter: true}
      correction: {type: scalar, optional: true, setter: true}
      keepdim: {type: bool, setter: true, default: false}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
  View:
    doc: Calls torch.ops.aten.view.default.
    op: view
    inputs:
      self: {}
    members:
      size: {type: sizes, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  ViewAs:
    doc: Calls torch.ops.aten.view_as.default.
    op: view_as
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown(), aliases: self}
