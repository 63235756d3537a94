# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  FeatureDropout:
    doc: Calls torch.ops.aten.feature_dropout.default.
    op: feature_dropout
    inputs:
      input: {}
    members:
      p: {type: double, setter: true}
      train: {type: bool, setter: true}
    results:
      Result: {type: unknown(), aliases: input}
    random: true
  FillInplaceScalar:
    doc: Calls torch.ops.aten.fill_.Scalar.
    op: fill_.Scalar
    inputs:
      self: {}
    members:
      value: {type: scalar, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
  FillInplaceTensor:
    doc: Calls torch.ops.aten.fill_.Tensor.
    op: fill_.Tensor
    inputs:
      self: {}
      value: {}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
  FillScalar:
    doc: Calls torch.ops.aten.fill.Scalar.
    op: fill.Scalar
    inputs:
      self: {}
    members:
      value: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
  FlattenUsingInts:
    doc: Calls torch.ops.aten.flatten.using_ints.
    op: flatten.using_ints
    inputs:
      self: {}
    members:
      start_dim: {type: int, setter: true, default: 0}
      end_dim: {type: int, setter: true, default: -1}
    results:
      Result: {type: unknown(), aliases: self}
  Flip:
    doc: Calls torch.ops.aten.flip.default.
    op: flip
    inputs:
      self: {}
    members:
      dims: {type: ints, setter: true}
    results:
      Result: {type: unknown()}
  Floor:
    doc: Calls torch.ops.aten.floor.default.
    op: floor
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  FloorDivide:
    doc: Calls torch.ops.aten.floor_divide.default.
    op: floor_divide
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
  FmodScalar:
    doc: Calls torch.ops.aten.fmod.Scalar.
    op: fmod.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  FmodTensor:
    doc: Calls torch.ops.aten.fmod.Tensor.
    op: fmod.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Full:
    doc: Calls torch.ops.aten.full.default.
    op: full
    members:
      size: {type: sizes, setter: true}
      fill_value: {type: scalar, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  FullLike:
    doc: Calls torch.ops.aten.full_like.default.
    op: full_like
    inputs:
      self: {}
    members:
      fill_value: {type: scalar, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
      memory_format: {type: str, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  PrivateFftC2r:
    doc: Calls torch.ops.aten._fft_c2r.default.
    op: _fft_c2r
    inputs:
      self: {}
    members:
      dim: {type: ints, setter: true}
      normalization: {type: int, setter: true}
      last_dim_size: {type: size, setter: true}
    results:
      Result: {type: unknown()}
  PrivateFftR2c:
    doc: Calls torch.ops.aten._fft_r2c.default.
    op: _fft_r2c
    inputs:
      self: {}
    members:
      dim: {type: ints, setter: true}
      normalization: {type: int, setter: true}
      onesided: {type: bool, setter: true}
    results:
      Result: {type: unknown()}
