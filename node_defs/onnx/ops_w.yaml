# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  Where:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Where-16
    since: 9
    inputs:
      condition: {elem_kinds: [bool]}
      X: {type_var: T}
      Y: {type_var: T}
    results:
      output: {type: unknown(), type_var: T}
