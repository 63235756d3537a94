# The report says how far the best attempt got.
dialect: {uses: [onnx]}
rules:
  OnlyMatrices:
    match: onnx.Relu(onnx.Relu(x))
    where: x.type.rank == 2
    replace: onnx.Relu(x)
