# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  Narrow:
    doc: Calls torch.ops.aten.narrow.default.
    op: narrow
    inputs:
      self: {}
    members:
      dim: {type: int, setter: true}
      start: {type: size, setter: true}
      length: {type: size, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  NativeBatchNorm:
    doc: Calls torch.ops.aten.native_batch_norm.default.
    op: native_batch_norm
    inputs:
      input: {}
      weight: {optional: true}
      bias: {optional: true}
      running_mean: {optional: true}
      running_var: {optional: true}
    members:
      training: {type: bool, setter: true}
      momentum: {type: double, setter: true}
      eps: {type: double, setter: true}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
      Result2: {type: unknown()}
    overwrites: [running_mean, running_var]
  NativeDropout:
    doc: Calls torch.ops.aten.native_dropout.default.
    op: native_dropout
    inputs:
      input: {}
    members:
      p: {type: double, setter: true}
      train: {type: bool, optional: true, setter: true}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
    random: true
  NativeGroupNorm:
    doc: Calls torch.ops.aten.native_group_norm.default.
    op: native_group_norm
    inputs:
      input: {}
      weight: {optional: true}
      bias: {optional: true}
    members:
      N: {type: size, setter: true}
      C: {type: size, setter: true}
      HxW: {type: size, setter: true}
      group: {type: int, setter: true}
      eps: {type: double, setter: true}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
      Result2: {type: unknown()}
  NativeGroupNormBackward:
    doc: Calls torch.ops.aten.native_group_norm_backward.default.
    op: native_group_norm_backward
    inputs:
      grad_out: {}
      input: {}
      mean: {}
      rstd: {}
      weight: {optional: true}
    members:
      N: {type: size, setter: true}
      C: {type: size, setter: true}
      HxW: {type: size, setter: true}
      group: {type: int, setter: true}
      output_mask: {type: bools, setter: true}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
      Result2: {type: unknown()}
  NativeLayerNorm:
    doc: Calls torch.ops.aten.native_layer_norm.default.
    op: native_layer_norm
    inputs:
      input: {}
      weight: {optional: true}
      bias: {optional: true}
    members:
      normalized_shape: {type: sizes, setter: true}
      eps: {type: double, setter: true}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
      Result2: {type: unknown()}
  NativeLayerNormBackward:
    doc: Calls torch.ops.aten.native_layer_norm_backward.default.
    op: native_layer_norm_backward
    inputs:
      grad_out: {}
      input: {}
      mean: {}
      rstd: {}
      weight: {optional: true}
      bias: {optional: true}
    members:
      normalized_shape: {type: sizes, setter: true}
      output_mask: {type: bools, setter: true}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
      Result2: {type: unknown()}
  NeScalar:
    doc: Calls torch.ops.aten.ne.Scalar.
    op: ne.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  NeTensor:
    doc: Calls torch.ops.aten.ne.Tensor.
    op: ne.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Neg:
    doc: Calls torch.ops.aten.neg.default.
    op: neg
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  NewEmpty:
    doc: Calls torch.ops.aten.new_empty.default.
    op: new_empty
    inputs:
      self: {}
    members:
      size: {type: sizes, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  NewFull:
    doc: Calls torch.ops.aten.new_full.default.
    op: new_full
    inputs:
      self: {}
    members:
      size: {type: sizes, setter: true}
      fill_value: {type: scalar, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  NewOnes:
    doc: Calls torch.ops.aten.new_ones.default.
    op: new_ones
    inputs:
      self: {}
    members:
      size: {type: sizes, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  NewZeros:
    doc: Calls torch.ops.aten.new_zeros.default.
    op: new_zeros
    inputs:
      self: {}
    members:
      size: {type: sizes, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  Nonzero:
    doc: Calls torch.ops.aten.nonzero.default.
    op: nonzero
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
  PrivateNativeBatchNormLegit:
    doc: Calls torch.ops.aten._native_batch_norm_legit.default.
    op: _native_batch_norm_legit
    inputs:
      input: {}
      weight: {optional: true}
      bias: {optional: true}
      running_mean: {}
      running_var: {}
    members:
      training: {type: bool, setter: true}
      momentum: {type: double, setter: true}
      eps: {type: double, setter: true}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
      Result2: {type: unknown()}
    overwrites: [running_mean, running_var]
  PrivateNativeBatchNormLegitFunctional:
    doc: Calls torch.ops.aten._native_batch_norm_legit_functional.default.
    op: _native_batch_norm_legit_functional
    inputs:
      input: {}
      weight: {optional: true}
      bias: {optional: true}
      running_mean: {}
      running_var: {}
    members:
      training: {type: bool, setter: true}
      momentum: {type: double, setter: true}
      eps: {type: double, setter: true}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
      Result2: {type: unknown()}
      running_mean_out: {type: unknown()}
      running_var_out: {type: unknown()}
  PrivateNativeBatchNormLegitNoStats:
    doc: Calls torch.ops.aten._native_batch_norm_legit.no_stats.
    op: _native_batch_norm_legit.no_stats
    inputs:
      input: {}
      weight: {optional: true}
      bias: {optional: true}
    members:
      training: {type: bool, setter: true}
      momentum: {type: double, setter: true}
      eps: {type: double, setter: true}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
      Result2: {type: unknown()}
  PrivateNativeBatchNormLegitNoTraining:
    doc: Calls torch.ops.aten._native_batch_norm_legit_no_training.default.
    op: _native_batch_norm_legit_no_training
    inputs:
      input: {}
      weight: {optional: true}
      bias: {optional: true}
      running_mean: {}
      running_var: {}
    members:
      momentum: {type: double, setter: true}
      eps: {type: double, setter: true}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
      Result2: {type: unknown()}
