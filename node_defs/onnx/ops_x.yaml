# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  Xor:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Xor-7
    since: 7
    inputs:
      A: {type_var: T, elem_kinds: [bool]}
      B: {type_var: T, elem_kinds: [bool]}
    results:
      C: {type: unknown()}
  XorV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Xor-1
    op: Xor
    until: 7
    inputs:
      A: {type_var: T, elem_kinds: [bool]}
      B: {type_var: T, elem_kinds: [bool]}
    members:
      axis: {type: int, optional: true, setter: true}
      broadcast: {type: int, default: 0, setter: true}
    results:
      C: {type: unknown()}
