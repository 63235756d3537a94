# The nodes that read a shape, or give the same elements another one.

amend:
  Shape:
    doc: "Gives a tensor's sizes, or a range of them, as a vector of int64."
    members:
      end: {implied: data.type.rank}
    results:
      shape:
        infer: tensor("int64", [None if data.dims is None else len(data.dims[start:end])])
        content: data.dims[start:end]
    derivative: {data: None}

  Size:
    doc: "Counts a tensor's elements."
    results:
      size:
        infer: tensor("int64", [])
        content: "[operands.product_of(data.dims)]"
    derivative: {data: None}

  Reshape:
    doc: "Gives the same elements a new shape, in which one size may be -1 to be worked out."
    results:
      reshaped:
        infer: shapes.reshape_type(data, shape, allowzero)
        content: operands.content_of(data)
    derivative: {data: "terms.reshape_like(grad, data)"}

  ReshapeV1:
    doc: "Reshape before opset 5, where `shape` is a member and not an input."
    results:
      reshaped:
        infer: unknown() if shape is None else shapes.reshape_type(data, shape)
        content: operands.content_of(data)

  Flatten:
    doc: "Reshapes to a matrix, with the axes before `axis` as rows and the rest as columns."
    results:
      output:
        infer: shapes.flatten_type(input, axis)
        content: operands.content_of(input)
    derivative:
      input: terms.reshape_like(grad, input)

  Squeeze:
    doc: "Removes the given axes of size 1, or all of them."
    results:
      squeezed:
        infer: shapes.squeeze_type(data, axes)
        content: operands.content_of(data)
    derivative: {data: "terms.reshape_like(grad, data)"}

  SqueezeV1:
    doc: "Squeeze before opset 13, where `axes` is a member and not an input."
    members:
      axes: {implied: shapes.unit_axes(data)}
    results:
      squeezed:
        infer: shapes.squeeze_type(data, self.axes)
        content: operands.content_of(data)

  Unsqueeze:
    doc: "Inserts axes of size 1 at the given places."
    results: &unsqueeze
      expanded:
        infer: shapes.unsqueeze_type(data, axes)
        content: operands.content_of(data)
    derivative: {data: "terms.reshape_like(grad, data)"}

  UnsqueezeV1:
    doc: "Unsqueeze before opset 13, where `axes` is a member and not an input."
    results: *unsqueeze

  Transpose:
    doc: "Reorders the axes as `perm` says, or reverses them."
    members:
      perm: {implied: reversed(range(data.type.rank))}
    results:
      transposed:
        infer: shapes.transpose_type(data, perm)
        content: shapes.transpose_content(data, perm)
    derivative:
      data: Transpose(grad, perm=self.perm and sorted(range(len(perm)), key=perm.__getitem__))

  DepthToSpace:
    doc: "Moves channels into spatial blocks, which makes an image higher and wider."
    results:
      output:
        infer: shapes.depth_to_space_type(input, blocksize)
    derivative:
      input: shapes.depth_to_space_grad(self, grad)
    examples:
      - {input: "float32[1, 8, 2, 3]", blocksize: 2}
      - {input: "float32[2, 4, 1, 2]", blocksize: 2, mode: CRD}

  SpaceToDepth:
    doc: "Moves spatial blocks into channels, which makes an image lower and narrower."
    results:
      output:
        infer: shapes.space_to_depth_type(input, blocksize)
    derivative:
      input: DepthToSpace(grad, blocksize=blocksize, mode=mode)
    examples:
      - {input: "float32[1, 3, 4, 6]", blocksize: 2}

  Expand:
    doc: "Broadcasts a tensor against the given shape."
    results:
      output:
        infer: broadcast(input, tensor(None, operands.integers_of(shape)))
        content: shapes.repeat_content(input, output)
    derivative:
      input: terms.unbroadcast(grad, input)

  Tile:
    doc: "Repeats a tensor a given number of times along each axis."
    results:
      output:
        infer: shapes.tile_type(input, repeats)
        content: shapes.repeat_content(input, output)
    derivative:
      input: terms.scatter_back(grad, Tile(terms.positions(input), repeats), input)

  TileV1: {doc: "Tile before opset 6, which repeats along one axis only."}

rules:
  OneDimOfShape:
    group: simplify
    match: Gather(Shape(x), indices)
    where: start = shapes.dim_index(x, indices)
    replace: Shape(x, start=start, end=start + 1)
    examples: [{x: "float32[n, 3]", indices: [-1]}]

  SliceOfShape:
    group: simplify
    match: dims = Shape(x); Slice(dims, starts, ends, optional(axes), optional(steps))
    where:
      - cuts = slicing.cuts(dims, starts, ends, axes, steps)
      - taken = shapes.dim_range(x, cuts)
    replace: Shape(x, start=taken.start, end=taken.stop)
    examples: [{x: "float32[n, 3, 2]", starts: [0], ends: [-1], axes: null, steps: null}]

  DropReshaping:
    group: simplify
    match:
      - y = Reshape(x, _, ...); y
      - y = Flatten(x, ...); y
      - y = Expand(x, _); y
      - y = Tile(x, _); y
    where: operands.same_dims(x, y)
    replace: x
    examples: [{x: "float32[n, 3]", shape: [1, 1], repeats: [1, 1]}, {x: "float32[n, 3]", shape: [0, -1]}]

  FixShape:
    group: simplify
    match: y = Reshape(x, shape, allowzero=allowzero); y
    where:
      - not is_constant(shape)
      - fixed = shapes.fixed_shape(x, y, shape, allowzero)
    replace: Reshape(x, fixed)
    examples: [{x: "float32[2, 6]", shape: "int64[1] = [12]"}]

  FixExpansion:
    group: simplify
    match: y = Expand(x, shape); y
    where:
      - not is_constant(shape)
      - fixed = shapes.fixed_expansion(x, y)
    replace: Expand(x, fixed)

  SkipReshaping:
    group: simplify
    match: &reshaped_twice
      - y = Reshape(Reshape(x, _, ...), shape, allowzero=allowzero); y
      - y = Reshape(Flatten(x, ...), shape, allowzero=allowzero); y
      - y = Reshape(Squeeze(x, ...), shape, allowzero=allowzero); y
      - y = Reshape(SqueezeV1(x, ...), shape, allowzero=allowzero); y
      - y = Reshape(Unsqueeze(x, _), shape, allowzero=allowzero); y
      - y = Reshape(UnsqueezeV1(x), shape, allowzero=allowzero); y
    where: shapes.copies_no_dim(shape, allowzero)
    replace: Reshape(x, shape, allowzero=allowzero)
    examples: [{x: "float32[n=2, 1, 6]", shape_2: [0, -1], axes: [1], shape: [-1, 3]}]

  SkipReshapingByTypes:
    group: simplify
    match: *reshaped_twice
    where: fixed = shapes.fixed_shape(x, y, shape, allowzero)
    replace: Reshape(x, fixed)
    examples: [{x: "float32[n=2, 1, 6]", shape_2: [0, -1], axes: [1], shape: [0, 2, 3]}]

  ReshapeFurther:
    group: simplify
    match:
      - y = Flatten(Reshape(x, _, ...), ...); y
      - y = Squeeze(Reshape(x, _, ...), ...); y
      - y = SqueezeV1(Reshape(x, _, ...), ...); y
      - y = Unsqueeze(Reshape(x, _, ...), _); y
      - y = UnsqueezeV1(Reshape(x, _, ...)); y
    where: fixed = shapes.fixed_shape(x, y)
    replace: Reshape(x, fixed)
    examples: [{x: "float32[n=2, 6]", shape: [0, 1, 2, 3], axes: [1]}]

  JoinUnsqueezes:
    group: simplify
    match: y = Unsqueeze(Unsqueeze(x, first), second); y
    where: joined = shapes.joined_axes(first, second, y)
    replace: Unsqueeze(x, joined)
    examples: [{x: "float32[n, 3]", first: [1], second: [0, -1]}]

  JoinUnsqueezesV1:
    group: simplify
    match: y = UnsqueezeV1(UnsqueezeV1(x, axes=first), axes=second); y
    where: joined = shapes.joined_axes(first, second, y)
    replace: UnsqueezeV1(x, axes=joined)
    examples: [{x: "float32[n, 3]", first: [1], second: [0, -1]}]

  JoinSqueezes:
    group: simplify
    match: Squeeze(Squeeze(x, first), second)
    where: joined = shapes.joined_axes(second, first, x)
    replace: Squeeze(x, joined)
    examples: [{x: "float32[1, n, 1, 1]", first: [2], second: [0, -1]}]

  JoinSqueezesV1:
    group: simplify
    match: SqueezeV1(SqueezeV1(x, axes=first), axes=second)
    where: joined = shapes.joined_axes(second, first, x)
    replace: SqueezeV1(x, axes=joined)
    examples: [{x: "float32[1, n, 1, 1]", first: [2], second: [0, -1]}]

  UndoUnsqueeze:
    group: simplify
    match:
      - wide = Unsqueeze(x, first); Squeeze(wide, second)
      - wide = UnsqueezeV1(x, axes=first); SqueezeV1(wide, axes=second)
    where: shapes.same_axes(first, second, wide)
    replace: x
    examples: [{x: "float32[n, 1]", first: [1], second: [1]}]

  UndoSqueeze:
    group: simplify
    match:
      - Unsqueeze(Squeeze(x, first), second)
      - UnsqueezeV1(SqueezeV1(x, axes=first), axes=second)
    where: shapes.same_axes(first, second, x)
    replace: x
    examples: [{x: "float32[n, 1]", first: [1], second: [1]}]

  DropTranspose:
    group: simplify
    match: Transpose(x, perm=optional(perm))
    where: list(perm) == list(range(len(perm)))
    replace: x

  JoinTransposes:
    group: simplify
    match: Transpose(Transpose(x, perm=optional(first)), perm=optional(second))
    replace: Transpose(x, perm=[first[axis] for axis in second])

  SwapLastAxes:
    group: simplify
    match: flat = Reshape(x, _, ...); y = Reshape(Transpose(flat, perm=[0, 2, 1]), _, ...); y
    where: order = shapes.swapped_last(x, flat, y)
    replace: Transpose(x, perm=order)
    examples: [{x: "float32[n=2, 2, 3, 4]", shape: [-1, 3, 4], shape_2: [-1, 2, 4, 3]}]
