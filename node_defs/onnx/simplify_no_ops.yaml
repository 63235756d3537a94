# Nodes that give their input back.

rules:
  DropIdentity:
    group: simplify
    match: y = Identity(x); y
    where: not facts.renames_for_output(x, y)
    replace: x

  DropCast:
    group: simplify
    match: y = Cast(x, ...); y
    where: x.elem_kind == y.elem_kind
    replace: x

  DropReshaping:
    group: simplify
    match:
      - y = Reshape(x, _, ...); y
      - y = Flatten(x, ...); y
      - y = Expand(x, _); y
      - y = Tile(x, _); y
    where: facts.same_dims(x, y)
    replace: x
    examples: [{x: "float32[n, 3]", shape: [1, 1], repeats: [1, 1]}, {x: "float32[n, 3]", shape: [0, -1]}]

  DropReduction:
    group: simplify
    match:
      - y = ReduceMean(x, ...); y
      - y = ReduceMeanV1(x, ...); y
      - y = ReduceSum(x, ...); y
      - y = ReduceSumV1(x, ...); y
      - y = GlobalAveragePool(x); y
    where: facts.same_dims(x, y)
    replace: x
    examples: [{x: "float32[n, 3, 1]", axes: [-1]}]

  DropTranspose:
    group: simplify
    match: Transpose(x, perm=optional(perm))
    where: list(perm) == list(range(len(perm)))
    replace: x

  DropSlice:
    group: simplify
    match: y = Slice(x, starts, ends, _, optional(steps)); y
    where: extents.takes_all(x, y, starts, ends, steps)
    replace: x
    examples: &whole [{x: "float32[n, 3]", starts: [0], ends: [3], axes: [1]}]

  DropSliceV1:
    group: simplify
    match: y = SliceV1(x, ..., starts=starts, ends=ends); y
    where: extents.takes_all(x, y, starts, ends, None)
    replace: x
    examples: *whole

  DropPad:
    group: simplify
    match:
      - Pad(x, pads, ...)
      - PadV2(x, ..., pads=pads)
    where: set(facts.integers(pads) or [1]) == {0}
    replace: x
    examples: [{x: "float32[n, 3]", pads: [0, 0, 0, 0]}]

  DropConcat:
    group: simplify
    match: Concat([x])
    replace: x

  DropEmptyParts:
    group: simplify
    match: Concat(parts, axis=axis)
    where: 0 < len(extents.filled_parts(parts, axis)) < len(parts)
    replace: Concat(extents.filled_parts(parts, axis), axis=axis)
    examples: [{parts: ["float32[n, 3]", "float32[n, 0]", "float32[n, 2]"], axis: 1}]

  DropSplit:
    group: simplify
    match:
      - y = Split(x, ...); y
      - y = SplitV2(x, ...); y
    where: len(y.node.results) == 1
    replace: x
    examples: [{x: "float32[3, n]", split: [3], outputs: ["?"]}]

  # Neither fires if the mask is read.
  DropDropout:
    group: simplify
    match: Dropout(x, _, optional(training), ...)
    where: training is None or facts.number(training) == 0
    replace: x

  DropDropoutV7:
    group: simplify
    match: DropoutV7(x, ...)
    replace: x

  DropZero:
    group: simplify
    match:
      - Add(x, zero)
      - Sub(x, zero)
      - Or(x, zero)
    where:
      - facts.filler(zero) == 0
      - facts.fits_into(zero, x)
    replace: x
    examples:
      - {x: "float32[n, 2]", zero: "constant float32[2] = [0, 0]"}
      - {x: "bool[n, 2]", zero: "constant bool[] = false"}

  DropOne:
    group: simplify
    match:
      - Mul(x, one)
      - Div(x, one)
      - Pow(x, one)
      - And(x, one)
    where:
      - facts.filler(one) == 1
      - facts.fits_into(one, x)
    replace: x
    examples:
      - {x: "float32[n, 2]", one: "constant float32[2] = [1, 1]"}
      - {x: "bool[n, 2]", one: "constant bool[] = true"}

  DropZeroBias:
    group: simplify
    match: y = Conv(x, w, b, ...); y
    where: facts.filler(b) == 0
    replace: terms.rewired(y, x, w, None)
    examples: [{x: "float32[1, 2, 4]", w: "float32[2, 2, 3]", b: "constant float32[2] = [0, 0]"}]

  DropWhere:
    group: simplify
    match: Where(condition, a, b)
    where:
      - facts.filler(condition) is not None
      - all(facts.fits_into(v, a if facts.filler(condition) else b) for v in (condition, a, b))
    replace: a if facts.filler(condition) else b
    examples: [{condition: "constant bool[] = true", a: "float32[n, 2]", b: "float32[2]"}]
