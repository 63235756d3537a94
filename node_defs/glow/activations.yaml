# Activation functions.

nodes:
  Relu:
    doc: Sets negative elements to zero.
    extends: Unary
    gradient: true
    expand: onnx.Relu(input)

  LeakyRelu:
    doc: Multiplies negative elements by Alpha.
    extends: Unary
    members:
      Alpha: float

  PRelu:
    doc: Multiplies negative elements by a learned slope.
    inputs: [Input, Slope]
    results:
      Result: input.type
    data_parallel: true

  Clip:
    doc: Limits each element to the range from Min to Max.
    extends: Unary
    members:
      Min: float
      Max: float
    verify:
      - min <= max

  Sigmoid:
    doc: The logistic function.
    extends: Unary
    gradient: true
    expand: onnx.Sigmoid(input)

  Tanh:
    doc: The hyperbolic tangent.
    extends: Unary
    gradient: true
    expand: onnx.Tanh(input)

  Swish:
    doc: The input times its sigmoid.
    extends: Unary

  HardSwish:
    doc: A piecewise-linear stand-in for Swish.
    extends: Unary

  Gelu:
    doc: The input times its standard normal probability.
    extends: Unary

  SoftPlus:
    doc: "A smooth Relu: log(1 + exp(x))."
    extends: Unary
