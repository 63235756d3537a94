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
      Result: glow_types.windowed(self, filter)
    fused_activation: true
    gradient: true
    verify:
      - len(kernels) == len(strides) == len(dilation) == len(pads) / 2
      - input.type.rank == len(kernels) + 2
      - glow_types.windows_fit(self)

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
      Result: glow_types.transposed_convolution(self)

  Convolution3D:
    doc: A convolution over three spatial axes.
    inputs: [Input, Filter, Bias]
    members:
      Kernels: uints
      Strides: uints
      Pads: uints
      Group: uint
    results:
      Result: glow_types.windowed(self, filter)
    gradient: true

  MaxPool:
    doc: Keeps the largest element of each window, and where it was.
    extends: Pool
    results:
      Result: glow_types.windowed(self)
      Argmax: glow_types.indices_like(result.type)
    gradient: true

  AvgPool:
    doc: Averages each window.
    extends: Pool
    members:
      CountIncludePads: bool
    results:
      Result: glow_types.windowed(self)
    gradient: true

  AdaptiveAvgPool:
    doc: Averages over windows sized so that the result has the given type.
    inputs: [Input]
    results:
      Result: {infer: "glow_types.pooled_to(input, glow_types.chosen_dims(self))"}
    gradient: true
