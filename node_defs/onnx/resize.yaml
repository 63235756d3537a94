# The nodes that resample an image.

amend:
  Resize:
    doc: "Resamples a tensor to new sizes, by nearest, linear or cubic interpolation."
    members:
      axes: {implied: range(x.type.rank)}
    results:
      Y:
        infer: >-
          resize.resize_type(
          x, scales, sizes, axes, keep_aspect_ratio_policy, coordinate_transformation_mode)
    derivative:
      X: resize.resize_grad(self, grad)
    examples:
      - {x: "float32[n, 2, 5, 3]", roi: null, scales: [1, 1, 0.6, 2.5], sizes: null, mode: linear}
      - {x: "float32[5, 3]", roi: null, scales: null, sizes: [2, 7], mode: cubic}

  ResizeV10:
    doc: "Resize in opset 10, which takes only `scales`, and is nearest or linear."
    results: {Y: {infer: "resize.resize_type(x, scales)"}}
    examples: [{x: "float32[1, 2, 3, 5]", scales: [1, 1, 2, 1.5]}]

  Upsample:
    doc: "Enlarges a tensor by a factor for each axis. Resize replaces it from opset 10."
    results: {Y: {infer: "resize.resize_type(x, scales)"}}
    examples: [{x: "float32[1, 2, 3, 5]", scales: [1, 1, 2, 1.5]}]

  UpsampleV1:
    doc: "Upsample before opset 9, where the factors are members and not an input."
    results:
      Y:
        infer: resize.upsample_type(x, scales or [1, 1, height_scale or 1, width_scale or 1])
    examples: [{x: "float32[1, 2, 3, 5]", scales: [1, 1, 2, 1.5]}]

  CenterCropPad:
    doc: "Crops or zero-pads a tensor around its centre to the given sizes."
    members:
      axes: {implied: range(input_data.type.rank)}
    results:
      output_data:
        infer: resize.resize_type(input_data, None, shape, axes)
    derivative:
      input_data: |
        places = CenterCropPad(Add(terms.positions(input_data), 1), shape, axes=self.axes)
        terms.scatter_back_padded(grad, places, input_data)

  GridSample: {doc: "Interpolates the input at the coordinates that a grid holds."}
  GridSampleV16: {doc: "GridSample in opsets 16 to 19, for 2-D images, by `bilinear`, `nearest` or `bicubic`."}
  AffineGrid: {doc: "Turns a batch of affine matrices into sampling coordinates for GridSample."}
