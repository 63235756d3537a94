# Convolutions and pools. Images are channels-last unless Layout says otherwise.

nodes:
  Convolution:
    doc: Slides filters over an image and adds a bias to each output channel.
    inputs: [Input, Filter, Bias]
    members:
      Kernels: uints
      Strides: uints
      Pads: {type: uints, setter: true}
      Group: {type: uint, setter: true}
      Dilation: uints
      Layout: ConvolutionLayout
    results:
      Result: convolution.result_type(self, filter)
    fused_activation: true
    gradient: true
    verify:
      - len(kernels) == len(strides) == len(dilation) == len(pads) / 2
      - input.type.rank == len(kernels) + 2
      - convolution.windows_fit(self)
    expand: convolution.expand_convolution(self)
    examples:
      - &convolution
        input: float32[2, 5, 6, 4]
        filter: float32[6, 3, 2, 2]
        bias: float32[6]
        kernels: [3, 2]
        strides: [2, 1]
        pads: [1, 0, 2, 1]
        group: 2
        dilation: [1, 2]
        layout: NHWC
      - {<<: *convolution, input: "float32[2, 4, 5, 6]", filter: "float32[6, 2, 3, 2]", layout: NCHW}

  ChannelwiseQuantizedConvolution:
    doc: A convolution whose filter and bias have a scale and offset per output channel.
    inputs: [Input, Filter, Bias, FilterScales, FilterOffsets, BiasScales, BiasOffsets]
    members:
      Kernels: {type: uints, setter: true}
      Strides: uints
      Pads: {type: uints, setter: true}
      Group: {type: uint, setter: true}
      Dilation: uints
    results: [Result]
    fused_activation: true

  ConvTranspose:
    doc: Spreads each input pixel over a window, the reverse of a convolution.
    inputs: [Input, Filter, Bias]
    members:
      Kernels: uints
      Strides: uints
      Pads: uints
      Group: uint
      Dilation: uints
    results:
      Result: convolution.transposed_type(self)

  Convolution3D:
    doc: A convolution over three spatial axes.
    inputs: [Input, Filter, Bias]
    members:
      Kernels: uints
      Strides: uints
      Pads: uints
      Group: uint
    results:
      Result: convolution.result_type(self, filter)
    gradient: true

  MaxPool:
    doc: Keeps the largest element of each window, and where it was.
    extends: Pool
    results:
      Result: convolution.result_type(self)
      Argmax: tensor("int64", result.dims)
    gradient: true
    expand: convolution.expand_max_pool(self)
    derivative:
      Input: convolution.max_pool_grad(self, grad)

  AvgPool:
    doc: Averages each window.
    extends: Pool
    members:
      CountIncludePads: bool
    results:
      Result: convolution.result_type(self)
    gradient: true
    expand: convolution.expand_average_pool(self)

  AdaptiveAvgPool:
    doc: Averages over windows sized so that the result has the given type.
    inputs: [Input]
    results:
      Result: {infer: "convolution.adaptive_pool_type(input, queries.declared_type(self.results[0]).dims)"}
    gradient: true
