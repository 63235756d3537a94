# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  Einsum:
    doc: Calls torch.ops.aten.einsum.default.
    op: einsum
    inputs:
      tensors: {variadic: true}
    members:
      equation: {type: str, setter: true}
      path: {type: ints, optional: true, setter: true}
    results:
      Result: {type: unknown(), aliases: tensors}
  Elu:
    doc: Calls torch.ops.aten.elu.default.
    op: elu
    inputs:
      self: {}
    members:
      alpha: {type: scalar, setter: true, default: 1}
      scale: {type: scalar, setter: true, default: 1}
      input_scale: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown()}
    data_parallel: true
  EluInplace:
    doc: Calls torch.ops.aten.elu_.default.
    op: elu_
    inputs:
      self: {}
    members:
      alpha: {type: scalar, setter: true, default: 1}
      scale: {type: scalar, setter: true, default: 1}
      input_scale: {type: scalar, setter: true, default: 1}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  Embedding:
    doc: Calls torch.ops.aten.embedding.default.
    op: embedding
    inputs:
      weight: {}
      indices: {}
    members:
      padding_idx: {type: size, setter: true, default: -1}
      scale_grad_by_freq: {type: bool, setter: true, default: false}
      sparse: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown()}
  EmbeddingDenseBackward:
    doc: Calls torch.ops.aten.embedding_dense_backward.default.
    op: embedding_dense_backward
    inputs:
      grad_output: {}
      indices: {}
    members:
      num_weights: {type: size, setter: true}
      padding_idx: {type: size, setter: true}
      scale_grad_by_freq: {type: bool, setter: true}
    results:
      Result: {type: unknown()}
  EmptyMemoryFormat:
    doc: Calls torch.ops.aten.empty.memory_format.
    op: empty.memory_format
    members:
      size: {type: sizes, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
      memory_format: {type: str, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  EmptyStrided:
    doc: Calls torch.ops.aten.empty_strided.default.
    op: empty_strided
    members:
      size: {type: sizes, setter: true}
      stride: {type: sizes, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  EqScalar:
    doc: Calls torch.ops.aten.eq.Scalar.
    op: eq.Scalar
    inputs:
      self: {}
    members:
      other: {type: scalar, setter: true}
    results:
      Result: {type: unknown()}
    data_parallel: true
  EqTensor:
    doc: Calls torch.ops.aten.eq.Tensor.
    op: eq.Tensor
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Erf:
    doc: Calls torch.ops.aten.erf.default.
    op: erf
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Exp:
    doc: Calls torch.ops.aten.exp.default.
    op: exp
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Expand:
    doc: Calls torch.ops.aten.expand.default.
    op: expand
    inputs:
      self: {}
    members:
      size: {type: sizes, setter: true}
      implicit: {type: bool, setter: true, default: false}
    results:
      Result: {type: unknown(), aliases: self}
  ExpandAs:
    doc: Calls torch.ops.aten.expand_as.default.
    op: expand_as
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown(), aliases: self}
  Expm1:
    doc: Calls torch.ops.aten.expm1.default.
    op: expm1
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Eye:
    doc: Calls torch.ops.aten.eye.default.
    op: eye
    members:
      n: {type: size, setter: true}
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  PrivateEmbeddingBag:
    doc: Calls torch.ops.aten._embedding_bag.default.
    op: _embedding_bag
    inputs:
      weight: {}
      indices: {}
      offsets: {}
      per_sample_weights: {optional: true}
    members:
      scale_grad_by_freq: {type: bool, setter: true, default: false}
      mode: {type: int, setter: true, default: 0}
      sparse: {type: bool, setter: true, default: false}
      include_last_offset: {type: bool, setter: true, default: false}
      padding_idx: {type: int, setter: true, default: -1}
    results:
      Result0: {type: unknown()}
      Result1: {type: unknown()}
      Result2: {type: unknown()}
      Result3: {type: unknown()}
