# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  Pad:
    doc: Calls torch.ops.aten.pad.default.
    op: pad
    inputs:
      self: {}
    members:
      pad: {type: sizes, setter: true}
      mode: {type: str, setter: true, default: constant}
      value: {type: double, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  Permute:
    doc: Calls torch.ops.aten.permute.default.
    op: permute
    inputs:
      self: {}
    members:
      dims: {type: ints, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  PixelShuffle:
    doc: Calls torch.ops.aten.pixel_shuffle.default.
    op: pixel_shuffle
    inputs:
      self: {}
    members:
      upscale_factor: {type: int, setter: true}
    results:
      Result: {type: unknown()}
  PixelUnshuffle:
    doc: Calls torch.ops.aten.pixel_unshuffle.default.
    op: pixel_unshuffle
    inputs:
      self: {}
    members:
      downscale_factor: {type: int, setter: true}
    results:
      Result: {type: unknown()}
  PowScalar:
    doc: Calls torch.ops.aten.pow.Scalar.
    op: pow.Scalar
    inputs:
      exponent: {}
    members:
      self: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  PowTensorScalar:
    doc: Calls torch.ops.aten.pow.Tensor_Scalar.
    op: pow.Tensor_Scalar
    inputs:
      self: {}
    members:
      exponent: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  PowTensorTensor:
    doc: Calls torch.ops.aten.pow.Tensor_Tensor.
    op: pow.Tensor_Tensor
    inputs:
      self: {}
      exponent: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Prelu:
    doc: Calls torch.ops.aten.prelu.default.
    op: prelu
    inputs:
      self: {}
      weight: {}
    results:
      Result: {type: unknown()}
  PrivatePdistForward:
    doc: Calls torch.ops.aten._pdist_forward.default.
    op: _pdist_forward
    inputs:
      self: {}
    members:
      p: {type: double, setter: true, default: 2.0}
    results:
      Result: {type: unknown()}
  Prod:
    doc: Calls torch.ops.aten.prod.default.
    op: prod
    inputs:
      self: {}
    members:
      dtype: {type: elem_kind, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  ProdDimInt:
    doc: Calls torch.ops.aten.prod.dim_int.
    op: prod.dim_int
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
      keepdim: {type: bool, setter: true, default: false}
      dtype: {type: elem_kind, optional: true, setter: true}
    results:
      Result: {type: unknown()}
