# Second stage: each Transpose moves down until it meets its inverse.

rules:
  CancelTransposes:
    group: layout
    match: onnx.Transpose(onnx.Transpose(x, perm=[0, 3, 1, 2]), perm=[0, 2, 3, 1])
    replace: x

  TransposeAfterActivate:
    group: layout
    match: Activate(onnx.Transpose(x, perm=[0, 3, 1, 2]), activation=activation)
    replace: onnx.Transpose(Activate(x, activation=activation), perm=[0, 3, 1, 2])

  TransposeAfterAdd:
    group: layout
    match: Add(onnx.Transpose(a, perm=[0, 3, 1, 2]), onnx.Transpose(b, perm=[0, 3, 1, 2]))
    replace: onnx.Transpose(Add(a, b), perm=[0, 3, 1, 2])
    examples: [{a: &image "float32[n, 2, 3, 4]", b: *image}]
