# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  Gather:
    doc: Calls torch.ops.aten.gather.default.
    op: gather
    inputs:
      self: {}
      index: {}
    members:
      dim: {type: int, setter: true}
      sparse_grad: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  GeScalar:
    doc: Calls torch.ops.aten.ge.Scalar.
    op: ge.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  GeTensor:
    doc: Calls torch.ops.aten.ge.Tensor.
    op: ge.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Gelu:
    doc: Calls torch.ops.aten.gelu.default.
    op: gelu
    inputs:
      self: {}
    members:
      approximate: {type: str, setter: true, default: none}
    results:
      Result: {type: unknown()}
    data_parallel: true
  GeluInplace:
    doc: Calls torch.ops.aten.gelu_.default.
    op: gelu_
    inputs:
      self: {}
    members:
      approximate: {type: str, setter: true, default: none}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
  Glu:
    doc: Calls torch.ops.aten.glu.default.
    op: glu
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true, default: -1}
    results:
      Result: {type: unknown()}
  GridSampler2d:
    doc: Calls torch.ops.aten.grid_sampler_2d.default.
    op: grid_sampler_2d
    inputs:
      input: {}
      grid: {}
    members:
      interpolation_mode: {type: int, setter: true}
      padding_mode: {type: int, setter: true}
      align_corners: {type: bool, setter: true}
    results:
      Result: {type: unknown()}
  GroupNorm:
    doc: Calls torch.ops.aten.group_norm.default.
    op: group_norm
    inputs:
      input: {}
      weight: {optional: true}
      bias: {optional: true}
    members:
      num_groups: {type: int, setter: true}
      eps: {type: double, setter: true, default: 1.0e-05}
      cudnn_enabled: {type: bool, setter: true, default: true}
    results:
      Result: {type: unknown()}
  GruInput:
    doc: Calls torch.ops.aten.gru.input.
    op: gru.input
    inputs:
      input: {}
      hx: {}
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
    random: true
  GtScalar:
    doc: Calls torch.ops.aten.gt.Scalar.
    op: gt.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  GtTensor:
    doc: Calls torch.ops.aten.gt.Tensor.
    op: gt.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
