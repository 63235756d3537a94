# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  PrivateUnsafeIndexTensor:
    doc: Calls torch.ops.aten._unsafe_index.Tensor.
    op: _unsafe_index.Tensor
    inputs:
      self: {}
      indices: {optional: true, variadic: true}
    results:
      Result: {type: unknown()}
  PrivateUnsafeView:
    doc: Calls torch.ops.aten._unsafe_view.default.
    op: _unsafe_view
    inputs:
      self: {}
    members:
      size: {type: sizes, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  UnbindInt:
    doc: Calls torch.ops.aten.unbind.int.
    op: unbind.int
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true, default: 0}
    results:
      Result: {variadic: true, aliases: self}
  UnflattenInt:
    doc: Calls torch.ops.aten.unflatten.int.
    op: unflatten.int
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
      sizes: {type: sizes, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  Unfold:
    doc: Calls torch.ops.aten.unfold.default.
    op: unfold
    inputs:
      self: {}
    members:
      dimension: {type: int, setter: true}
      size: {type: int, setter: true}
      step: {type: int, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  Unsqueeze:
    doc: Calls torch.ops.aten.unsqueeze.default.
    op: unsqueeze
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  UnsqueezeInplace:
    doc: Calls torch.ops.aten.unsqueeze_.default.
    op: unsqueeze_
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
  UpsampleBicubic2dVec:
    doc: Calls torch.ops.aten.upsample_bicubic2d.vec.
    op: upsample_bicubic2d.vec
    inputs:
      input: {}
    members:
      output_size: {type: sizes, optional: true, setter: true}
      align_corners: {type: bool, setter: true}
      scale_factors: {type: doubles, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  UpsampleBilinear2dVec:
    doc: Calls torch.ops.aten.upsample_bilinear2d.vec.
    op: upsample_bilinear2d.vec
    inputs:
      input: {}
    members:
      output_size: {type: sizes, optional: true, setter: true}
      align_corners: {type: bool, setter: true}
      scale_factors: {type: doubles, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  UpsampleLinear1dVec:
    doc: Calls torch.ops.aten.upsample_linear1d.vec.
    op: upsample_linear1d.vec
    inputs:
      input: {}
    members:
      output_size: {type: sizes, optional: true, setter: true}
      align_corners: {type: bool, setter: true}
      scale_factors: {type: doubles, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  UpsampleNearest1dVec:
    doc: Calls torch.ops.aten.upsample_nearest1d.vec.
    op: upsample_nearest1d.vec
    inputs:
      input: {}
    members:
      output_size: {type: sizes, optional: true, setter: true}
      scale_factors: {type: doubles, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  UpsampleNearest2dVec:
    doc: Calls torch.ops.aten.upsample_nearest2d.vec.
    op: upsample_nearest2d.vec
    inputs:
      input: {}
    members:
      output_size: {type: sizes, optional: true, setter: true}
      scale_factors: {type: doubles, optional: true, setter: true}
    results:
      Result: {type: unknown()}
