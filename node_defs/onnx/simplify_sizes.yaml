# What the types already know need not be computed.

rules:
  FixShape:
    group: simplify
    match: y = Reshape(x, shape, allowzero=allowzero); y
    where:
      - not is_constant(shape)
      - fixed = extents.fixed_shape(x, y, shape, allowzero)
    replace: Reshape(x, fixed)
    examples: [{x: "float32[2, 6]", shape: "int64[1] = [12]"}]

  FixExpansion:
    group: simplify
    match: y = Expand(x, shape); y
    where:
      - not is_constant(shape)
      - fixed = extents.fixed_expansion(x, y)
    replace: Expand(x, fixed)

  FixCastLike:
    group: simplify
    match: CastLike(x, like, saturate=saturate, round_mode=round_mode)
    replace: Cast(x, to=kinds.number_of(like), saturate=saturate, round_mode=round_mode)

  GatherAsList:
    group: simplify
    match:
      - Unsqueeze(Gather(items, index), [0])
      - UnsqueezeV1(Gather(items, index), axes=[0])
    where:
      - items.type.rank == 1 and index.type.rank == 0
      - indices = facts.integers(index)
    replace: Gather(items, indices)
    examples: [{items: "int64[3]", index: 1}]

  OneDimOfShape:
    group: simplify
    match: Gather(Shape(x), indices)
    where: start = extents.dim_index(x, indices)
    replace: Shape(x, start=start, end=start + 1)
    examples: [{x: "float32[n, 3]", indices: [-1]}]

  SliceOfShape:
    group: simplify
    match: dims = Shape(x); Slice(dims, starts, ends, optional(axes), optional(steps))
    where:
      - cuts = extents.cuts(dims, starts, ends, axes, steps)
      - taken = extents.dim_range(x, cuts)
    replace: Shape(x, start=taken.start, end=taken.stop)
    examples: [{x: "float32[n, 3, 2]", starts: [0], ends: [-1], axes: null, steps: null}]
