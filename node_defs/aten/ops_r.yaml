# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  Rand:
    doc: Calls torch.ops.aten.rand.default.
    op: rand
    members:
      size: {type: sizes, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
    random: true
  Randn:
    doc: Calls torch.ops.aten.randn.default.
    op: randn
    members:
      size: {type: sizes, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
    random: true
  Randperm:
    doc: Calls torch.ops.aten.randperm.default.
    op: randperm
    members:
      n: {type: size, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true, default: int64}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
    random: true
  Reciprocal:
    doc: Calls torch.ops.aten.reciprocal.default.
    op: reciprocal
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  ReflectionPad1d:
    doc: Calls torch.ops.aten.reflection_pad1d.default.
    op: reflection_pad1d
    inputs:
      self: {}
    members:
      padding: {type: sizes, setter: true}
    results:
      Result: {type: unknown()}
  ReflectionPad2d:
    doc: Calls torch.ops.aten.reflection_pad2d.default.
    op: reflection_pad2d
    inputs:
      self: {}
    members:
      padding: {type: sizes, setter: true}
    results:
      Result: {type: unknown()}
  ReflectionPad3d:
    doc: Calls torch.ops.aten.reflection_pad3d.default.
    op: reflection_pad3d
    inputs:
      self: {}
    members:
      padding: {type: sizes, setter: true}
    results:
      Result: {type: unknown()}
  Relu:
    doc: Calls torch.ops.aten.relu.default.
    op: relu
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Relu6:
    doc: Calls torch.ops.aten.relu6.default.
    op: relu6
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Relu6Inplace:
    doc: Calls torch.ops.aten.relu6_.default.
    op: relu6_
    inputs:
      self: {}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
  ReluInplace:
    doc: Calls torch.ops.aten.relu_.default.
    op: relu_
    inputs:
      self: {}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  RemainderScalar:
    doc: Calls torch.ops.aten.remainder.Scalar.
    op: remainder.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  RemainderTensor:
    doc: Calls torch.ops.aten.remainder.Tensor.
    op: remainder.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Repeat:
    doc: Calls torch.ops.aten.repeat.default.
    op: repeat
    inputs:
      self: {}
    members:
      repeats: {type: sizes, setter: true}
    results:
      Result: {type: unknown()}
  RepeatInterleaveSelfInt:
    doc: Calls torch.ops.aten.repeat_interleave.self_int.
    op: repeat_interleave.self_int
    inputs:
      self: {}
    members:
      repeats: {type: size, setter: true}
      dim: {type: int, optional: true, setter: true}
      output_size: {type: size, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  ReplicationPad2d:
    doc: Calls torch.ops.aten.replication_pad2d.default.
    op: replication_pad2d
    inputs:
      self: {}
    members:
      padding: {type: sizes, setter: true}
    results:
      Result: {type: unknown()}
  ReplicationPad3d:
    doc: Calls torch.ops.aten.replication_pad3d.default.
    op: replication_pad3d
    inputs:
      self: {}
    members:
      padding: {type: sizes, setter: true}
    results:
      Result: {type: unknown()}
  Reshape:
    doc: Calls torch.ops.aten.reshape.default.
    op: reshape
    inputs:
      self: {}
    members:
      shape: {type: sizes, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  ReshapeAs:
    doc: Calls torch.ops.aten.reshape_as.default.
    op: reshape_as
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown(), aliases: self}
  ResizeInplace:
    doc: Calls torch.ops.aten.resize_.default.
    op: resize_
    inputs:
      self: {}
    members:
      size: {type: sizes, setter: true}
      memory_format: {type: str, optional: true, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
  RmsNorm:
    doc: Calls torch.ops.aten.rms_norm.default.
    op: rms_norm
    inputs:
      input: {}
      weight: {optional: true}
    members:
      normalized_shape: {type: sizes, setter: true}
      eps: {type: double, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  Roll:
    doc: Calls torch.ops.aten.roll.default.
    op: roll
    inputs:
      self: {}
    members:
      shifts: {type: sizes, setter: true}
      dims: {type: ints, setter: true, default: []}
    results:
      Result: {type: unknown()}
  Round:
    doc: Calls torch.ops.aten.round.default.
    op: round
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Rsqrt:
    doc: Calls torch.ops.aten.rsqrt.default.
    op: rsqrt
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  RsubScalar:
    doc: Calls torch.ops.aten.rsub.Scalar.
    op: rsub.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
      alpha: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown()}
    data_parallel: true
