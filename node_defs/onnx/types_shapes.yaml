# The types of nodes that read, make or change a shape, and the elements of small results.

amend:
  Constant: &constant
    results:
      output:
        infer: kinds.constant(self)
  ConstantV1: *constant
  Shape:
    members:
      end: {implied: data.type.rank}
    results:
      shape:
        infer: tensor("int64", [None if data.dims is None else len(data.dims[start:end])])
        content: data.dims[start:end]
  Size:
    results:
      size:
        infer: tensor("int64", [])
        content: "[operands.product(data.dims)]"
  ConstantOfShape:
    members:
      value: {implied: contents.zero()}
    results:
      output:
        infer: tensor(kinds.of_array(value), operands.entries(input))
        content: contents.filled(value, output)
  Range:
    results:
      output:
        infer: with_dims(start, [shapes.range_length(start, limit, delta)])
        content: numbers.counted_from(start, delta, output)
  RandomNormal: &random
    results:
      output:
        infer: tensor(kinds.numbered(dtype), shape)
  RandomUniform: *random

  # The same elements, in the same order
  Reshape:
    results:
      reshaped:
        infer: reshaping.reshaped(data, shape, allowzero)
        content: operands.content_of(data)
  ReshapeV1:
    results:
      reshaped:
        infer: unknown() if shape is None else reshaping.reshaped(data, shape)
        content: operands.content_of(data)
  Flatten:
    results:
      output:
        infer: shapes.flattened(input, axis)
        content: operands.content_of(input)
  Squeeze:
    results:
      squeezed:
        infer: shapes.squeezed(data, axes)
        content: operands.content_of(data)
  SqueezeV1:
    members:
      axes: {implied: shapes.unit_axes(data)}
    results:
      squeezed:
        infer: shapes.squeezed(data, self.axes)
        content: operands.content_of(data)
  Unsqueeze: &unsqueeze
    results:
      expanded:
        infer: shapes.unsqueezed(data, axes)
        content: operands.content_of(data)
  UnsqueezeV1: *unsqueeze

  # The same elements, in another order
  Transpose:
    members:
      perm: {implied: reversed(range(data.type.rank))}
    results:
      transposed:
        infer: shapes.transposed(data, perm)
        content: contents.transposed(data, perm)
  DepthToSpace:
    results:
      output:
        infer: shapes.to_space(input, blocksize)
  SpaceToDepth:
    results:
      output:
        infer: shapes.to_depth(input, blocksize)

  # Repeated elements
  Expand:
    results:
      output:
        infer: shapes.expanded(input, shape)
        content: contents.repeated(input, output)
  Tile:
    results:
      output:
        infer: shapes.tiled(input, repeats)
        content: contents.repeated(input, output)

  # Resizing
  Resize:
    members:
      axes: {implied: range(x.type.rank)}
    results:
      Y:
        infer: >-
          resizing.resized(
          x, scales, sizes, axes, keep_aspect_ratio_policy, coordinate_transformation_mode)
  ResizeV10: &scaled
    results:
      Y:
        infer: resizing.resized(x, scales)
  Upsample: *scaled
  UpsampleV1:
    results:
      Y:
        infer: resizing.upsampled(x, scales or [1, 1, height_scale or 1, width_scale or 1])
  CenterCropPad:
    members:
      axes: {implied: range(input_data.type.rank)}
    results:
      output_data:
        infer: resizing.resized(input_data, None, shape, axes)
