# Scaffolded by nodegen from the schemas of PyTorch. To add to a node, use `amend` in another file.
nodes:
  PrivateToCopy:
    doc: Calls torch.ops.aten._to_copy.default.
    op: _to_copy
    inputs:
      self: {}
    members:
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
      non_blocking: {type: bool, setter: true, default: false}
      memory_format: {type: str, optional: true, setter: true}
    results:
      Result: {type: unknown()}
  T:
    doc: Calls torch.ops.aten.t.default.
    op: t
    inputs:
      self: {}
    results:
      Result: {type: unknown(), aliases: self}
  Tan:
    doc: Calls torch.ops.aten.tan.default.
    op: tan
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  Tanh:
    doc: Calls torch.ops.aten.tanh.default.
    op: tanh
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  TanhInplace:
    doc: Calls torch.ops.aten.tanh_.default.
    op: tanh_
    inputs:
      self: {}
    results:
      Result: {type: unknown(), aliases: self}
    overwrites: [self]
    data_parallel: true
  Tile:
    doc: Calls torch.ops.aten.tile.default.
    op: tile
    inputs:
      self: {}
    members:
      dims: {type: sizes, setter: true}
    results:
      Result: {type: unknown()}
  ToDevice:
    doc: Calls torch.ops.aten.to.device.
    op: to.device
    inputs:
      self: {}
    members:
      device: {type: str, setter: true}
      dtype: {type: elem_kind, setter: true}
      non_blocking: {type: bool, setter: true, default: false}
      copy: {type: bool, setter: true, default: false}
      memory_format: {type: str, optional: true, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  ToDtype:
    doc: Calls torch.ops.aten.to.dtype.
    op: to.dtype
    inputs:
      self: {}
    members:
      dtype: {type: elem_kind, setter: true}
      non_blocking: {type: bool, setter: true, default: false}
      copy: {type: bool, setter: true, default: false}
      memory_format: {type: str, optional: true, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  ToDtypeLayout:
    doc: Calls torch.ops.aten.to.dtype_layout.
    op: to.dtype_layout
    inputs:
      self: {}
    members:
      dtype: {type: elem_kind, optional: true, setter: true}
      layout: {type: str, optional: true, setter: true}
      device: {type: str, optional: true, setter: true}
      pin_memory: {type: bool, optional: true, setter: true}
      non_blocking: {type: bool, setter: true, default: false}
      copy: {type: bool, setter: true, default: false}
      memory_format: {type: str, optional: true, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  Topk:
    doc: Calls torch.ops.aten.topk.default.
    op: topk
    inputs:
      self: {}
    members:
      k: {type: size, setter: true}
      dim: {type: int, setter: true, default: -1}
      largest: {type: bool, setter: true, default: true}
      sorted: {type: bool, setter: true, default: true}
    results:
      values: {type: unknown()}
      indices: {type: unknown()}
  TransposeInt:
    doc: Calls torch.ops.aten.transpose.int.
    op: transpose.int
    inputs:
      self: {}
    members:
      dim0: {type: int, setter: true}
      dim1: {type: int, setter: true}
    results:
      Result: {type: unknown(), aliases: self}
  Tril:
    doc: Calls torch.ops.aten.tril.default.
    op: tril
    inputs:
      self: {}
    members:
      diagonal: {type: size, setter: true, default: 0}
    results:
      Result: {type: unknown()}
  Triu:
    doc: Calls torch.ops.aten.triu.default.
    op: triu
    inputs:
      self: {}
    members:
      diagonal: {type: size, setter: true, default: 0}
    results:
      Result: {type: unknown()}
  Trunc:
    doc: Calls torch.ops.aten.trunc.default.
    op: trunc
    inputs:
      self: {}
    results:
      Result: {type: unknown()}
    data_parallel: true
  TypeAs:
    doc: Calls torch.ops.aten.type_as.default.
    op: type_as
    inputs:
      self: {}
      other: {}
    results:
      Result: {type: unknown(), aliases: self}
