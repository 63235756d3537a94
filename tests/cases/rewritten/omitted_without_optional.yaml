# The report says what to write.
dialect: {name: npu, uses: [onnx]}
nodes:
  Conv:
    inputs: {X: {}, W: {}, B: {optional: true}}
    members: {Strides: uints}
    results: {Y: unknown()}
rules:
  Biased:
    match: onnx.Conv(x, w, b)
    replace: Conv(x, w, b, strides=[1, 1])
  Dense:
    match: onnx.Conv(x, w, strides=s)
    where: s == (1, 1)
    replace: Conv(x, w, strides=s)
