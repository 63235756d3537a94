# Two nodes in a row that one can stand for.

rules:
  JoinTransposes:
    group: simplify
    match: Transpose(Transpose(x, perm=optional(first)), perm=optional(second))
    replace: Transpose(x, perm=[first[axis] for axis in second])

  JoinCasts:
    group: simplify
    match: middle = Cast(x); y = Cast(middle, to=to); y
    where: facts.may_skip_cast(x, middle, y)
    replace: Cast(x, to=to)
    examples: [{x: "float16[3]", to_2: 1, to: 11}]

  SkipReshaping:
    group: simplify
    match: &reshaped_twice
      - y = Reshape(Reshape(x, _, ...), shape, allowzero=allowzero); y
      - y = Reshape(Flatten(x, ...), shape, allowzero=allowzero); y
      - y = Reshape(Squeeze(x, ...), shape, allowzero=allowzero); y
      - y = Reshape(SqueezeV1(x, ...), shape, allowzero=allowzero); y
      - y = Reshape(Unsqueeze(x, _), shape, allowzero=allowzero); y
      - y = Reshape(UnsqueezeV1(x), shape, allowzero=allowzero); y
    where: extents.copies_no_dim(shape, allowzero)
    replace: Reshape(x, shape, allowzero=allowzero)
    examples: [{x: "float32[n=2, 1, 6]", shape_2: [0, -1], axes: [1], shape: [-1, 3]}]

  SkipReshapingByTypes:
    group: simplify
    match: *reshaped_twice
    where: fixed = extents.fixed_shape(x, y, shape, allowzero)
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
    where: fixed = extents.fixed_shape(x, y)
    replace: Reshape(x, fixed)
    examples: [{x: "float32[n=2, 6]", shape: [0, 1, 2, 3], axes: [1]}]

  JoinUnsqueezes:
    group: simplify
    match: y = Unsqueeze(Unsqueeze(x, first), second); y
    where: joined = extents.joined_axes(first, second, y)
    replace: Unsqueeze(x, joined)
    examples: &added [{x: "float32[n, 3]", first: [1], second: [0, -1]}]

  JoinUnsqueezesV1:
    group: simplify
    match: y = UnsqueezeV1(UnsqueezeV1(x, axes=first), axes=second); y
    where: joined = extents.joined_axes(first, second, y)
    replace: UnsqueezeV1(x, axes=joined)
    examples: *added

  JoinSqueezes:
    group: simplify
    match: Squeeze(Squeeze(x, first), second)
    where: joined = extents.joined_axes(second, first, x)
    replace: Squeeze(x, joined)
    examples: &taken [{x: "float32[1, n, 1, 1]", first: [2], second: [0, -1]}]

  JoinSqueezesV1:
    group: simplify
    match: SqueezeV1(SqueezeV1(x, axes=first), axes=second)
    where: joined = extents.joined_axes(second, first, x)
    replace: SqueezeV1(x, axes=joined)
    examples: *taken

  UndoUnsqueeze:
    group: simplify
    match:
      - wide = Unsqueeze(x, first); Squeeze(wide, second)
      - wide = UnsqueezeV1(x, axes=first); SqueezeV1(wide, axes=second)
    where: extents.same_axes(first, second, wide)
    replace: x
    examples: &undone [{x: "float32[n, 1]", first: [1], second: [1]}]

  UndoSqueeze:
    group: simplify
    match:
      - Unsqueeze(Squeeze(x, first), second)
      - UnsqueezeV1(SqueezeV1(x, axes=first), axes=second)
    where: extents.same_axes(first, second, x)
    replace: x
    examples: *undone

  JoinSlices:
    group: simplify
    match: |
      part = Slice(x, starts, ends, optional(axes), optional(steps))
      Slice(part, starts2, ends2, optional(axes2), optional(steps2))
    where:
      - facts.is_read_once(part)
      - first = extents.cuts(x, starts, ends, axes, steps)
      - second = extents.cuts(x, starts2, ends2, axes2, steps2)
      - both = extents.joined_cuts(first, second)
    replace: Slice(x, both.starts, both.ends, both.axes, both.steps)
    examples:
      - {x: "float32[4, 5]", starts: [1], ends: [3], axes: [0], steps: [1], starts2: [-1], ends2: [0], axes2: [-1], steps2: [-2]}

  # Without a limit, a long chain would take quadratic time.
  JoinConcatInFront:
    group: simplify
    match: inner = Concat(parts, axis=axis); Concat([inner, last], axis=axis)
    where: facts.is_read_once(inner) and len(parts) < 64
    replace: Concat([*parts, last], axis=axis)

  JoinConcatBehind:
    group: simplify
    match: inner = Concat(parts, axis=axis); Concat([first, inner], axis=axis)
    where: facts.is_read_once(inner) and len(parts) < 64
    replace: Concat([first, *parts], axis=axis)

  UndoNegation:
    group: simplify
    match:
      - Not(Not(x))
      - Neg(Neg(x))
    replace: x

  SwapWhere:
    group: simplify
    match: Where(Not(condition), a, b)
    replace: Where(condition, b, a)

  JoinRelus:
    group: simplify
    match: y = Relu(_); Relu(y)
    replace: y

  JoinClips:
    group: simplify
    match: Clip(Clip(x, optional(a), optional(b)), optional(c), optional(d))
    where:
      - x.elem_kind in facts.FLOATS
      - bounds = fusing.joined_bounds((a, b), (c, d))
    replace: Clip(x, bounds.low, bounds.high)
    examples: [{x: "float32[4]", a: &low "constant float32[] = -1", b: &high "constant float32[] = 2", c: "constant float32[] = 0.5", d: null}]

  JoinReluAndClip:
    group: simplify
    match:
      - Clip(Relu(x), optional(low), optional(high))
      - Relu(Clip(x, optional(low), optional(high)))
    where:
      - x.elem_kind in facts.FLOATS
      - bounds = fusing.joined_bounds((0, None), (low, high))
    replace: Clip(x, bounds.low, bounds.high)
    examples: [{x: "float32[4]", low: *low, high: *high}]

  ItemOfSequence:
    group: simplify
    match: SequenceAt(SequenceConstruct(items), position)
    where: index = extents.index_in(position, items)
    replace: items[index]
    examples: [{items: ["float32[2]", "float32[3]"], position: -1}]

  ConcatOfSequence:
    group: simplify
    match: ConcatFromSequence(SequenceConstruct(items), axis=axis)
    where: not any(map(facts.is_empty, items))
    replace: Concat(items, axis=axis)

  # The Splits that this makes of one sequence are then merged.
  PartOfSequence:
    group: simplify
    match: SequenceAt(SplitToSequence(x, split, axis=axis), position)
    where:
      - parts = extents.part_sizes(x, split, axis)
      - index = extents.index_in(position, parts)
    replace: terms.split(x, parts, axis)[index]
    examples: [{x: "float32[n, 5]", split: 2, axis: 1, position: -1}]
