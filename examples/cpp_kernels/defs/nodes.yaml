dialect:
  name: acme
  domain: com.example.acme
  uses: [onnx]
  imports: [math]

nodes:
  Frames:
    doc: Cuts each signal into windows of `size` samples, one every `hop`.
    inputs:
      Signal: {elem_kinds: [float32], shape: [batch, length]}
    members:
      Size: {type: uint, default: 2}
      Hop: {type: uint, default: 1}
    verify: [hop > 0, 0 < size <= length]
    results:
      Windows: with_dims(signal, [batch, (length - size) // hop + 1, size])
    reference: numpy.lib.stride_tricks.sliding_window_view(signal, size, axis=1)[:, ::hop]
    kernels: {cpp: true}

  BiasGelu:
    doc: Adds a bias and applies GELU. It also gives the sum, which a backward pass needs.
    inputs:
      X: {elem_kinds: [float32], shape: [..., width]}
      Bias: {elem_kinds: [float32], shape: [width], optional: true}
    results: {Y: x.type, Total: x.type}
    reference: |
      total = x if bias is None else x + bias
      erf = numpy.vectorize(math.erf, otypes=["float32"])
      0.5 * total * (1 + erf(total / math.sqrt(2))), total
    expand: |
      total = onnx.Identity(x) if bias is None else onnx.Add(x, bias)
      onnx.Mul(onnx.Mul(total, onnx.Add(onnx.Erf(onnx.Div(total, math.sqrt(2))), 1)), 0.5), total
    kernels: {cpp: true}

  Requantize:
    doc: Scales accumulators by `multiplier / 2**shift`, rounds halves up, and saturates.
    inputs:
      X: {elem_kinds: [int32]}
    members:
      Multiplier: {type: int, default: 1}
      Shift: {type: uint, default: 1}
    verify: [abs(multiplier) < 2147483648, shift < 32]
    results:
      Y: tensor("int8", x.dims)
    reference: |
      scaled = (x.astype("int64") * multiplier + (1 << shift) // 2) >> shift
      numpy.clip(scaled, -128, 127).astype("int8")
    kernels: {cpp: true}

rules:
  FuseBiasGelu:
    match: |
      total = onnx.Add(bias, x)
      onnx.Mul(onnx.Mul(total, onnx.Add(onnx.Erf(onnx.Div(total, approx(1.4142136))), 1)), 0.5), total
    where: is_constant(bias)
    verify: true
    replace: BiasGelu(x, bias)
