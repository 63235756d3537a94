# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  DunderIandTensor:
    doc: Calls torch.ops.aten.__iand__.Tensor.
    op: __iand__.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
  DunderIorTensor:
    doc: Calls torch.ops.aten.__ior__.Tensor.
    op: __ior__.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
  IndexAdd:
    doc: Calls torch.ops.aten.index_add.default.
    op: index_add
    inputs:
      self: {}
      index: {}
      source: {}
    members:
      dim: {type: int, setter: true}
      alpha: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown()}
  IndexCopy:
    doc: Calls torch.ops.aten.index_copy.default.
    op: index_copy
    inputs:
      self: {}
      index: {}
      source: {}
    members:
      dim: {type: int, setter: true}
    results:
      Result: {type: unknown()}
  IndexPut:
    doc: Calls torch.ops.aten.index_put.default.
    op: index_put
    inputs:
      self: {}
      indices: {optional: true, variadic: true}
      values: {}
    members:
      accumulate: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  IndexPutInplace:
    doc: Calls torch.ops.aten.index_put_.default.
    op: index_put_
    inputs:
      self: {}
      indices: {optional: true, variadic: true}
      values: {}
    members:
      accumulate: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
  IndexSelect:
    doc: Calls torch.ops.aten.index_select.default.
    op: index_select
    inputs:
      self: {}
      index: {}
    members:
      dim: {type: int, setter: true}
    results:
      Result: {type: unknown()}
  IndexTensor:
    doc: Calls torch.ops.aten.index.Tensor.
    op: index.Tensor
    inputs:
      self: {}
      indices: {optional: true, variadic: true}
    results:
      Result: {type: unknown()}
  InstanceNorm:
    doc: Calls torch.ops.aten.instance_norm.default.
    op: instance_norm
    inputs:
      input: {}
      weight: {optional: true}
      bias: {optional: true}
      running_mean: {optional: true}
      running_var: {optional: true}
    members:
      use_input_stats: {type: bool, setter: true}
      momentum: {type: double, setter: true}
      eps: {type: double, setter: true}
      cudnn_enabled: {type: bool, setter: true}
    results:
      Result: {type: unknown()}
    overwrites: [running_mean, running_var]
  IsNonzero:
    doc: Calls torch.ops.aten.is_nonzero.default.
    op: is_nonzero
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
  Isinf:
    doc: Calls torch.ops.aten.isinf.default.
    op: isinf
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Isnan:
    doc: Calls torch.ops.aten.isnan.default.
    op: isnan
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Item:
    doc: Calls torch.ops.aten.item.default.
    op: item
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
