dialect: {name: native, domain: com.example.native, imports: [.sizes]}

enums:
  Rounding: [Nearest, Down]

nodes:
  Native: {abstract: true, kernels: {cpp: true}}

  Repeat:
    extends: Native
    inputs: {X: {elem_kinds: [float32, int8], shape: [n]}}
    members: {Times: {type: uint, default: 2}}
    results: {Y: "with_dims(x, [n * times])"}
    verify: [n < 100]

  Copy:
    extends: Native
    since: 1
    inputs: [X, Ignored]
    results: {Y: x.type}

  Offset:
    extends: Native
    inputs:
      X: {elem_kinds: [float32], shape: [n]}
      Bias: {elem_kinds: [float32], shape: [n], optional: true}
      Gain: {elem_kinds: [float32], shape: [], optional: true}
    results:
      Y: x.type
      Count: {type: "tensor('int64', [])", optional: true}

  Lengths:
    extends: Native
    inputs: {Parts: {variadic: true}}
    results: {Y: "tensor('int64', [len(parts)])"}

  Halves:
    extends: Native
    inputs: {X: {elem_kinds: [int32], shape: [2]}}
    results: {Parts: {variadic: true, type: "[with_dims(x, [])] * 2"}}

  Zeros:
    extends: Native
    inputs: {Shape: {elem_kinds: [int64]}}
    results: {Y: "tensor('float32', shape_value(shape))"}

  Mask:
    extends: Native
    inputs: {X: {elem_kinds: [float32]}}
    results: {Y: sizes.mask(x)}

  Echo:
    doc: Gives its members as numbers.
    extends: Native
    members:
      Flag: {type: bool, default: true}
      Count: int
      Alpha: {type: float, default: 0.1}
      Wide: {type: double, default: 0.25}
      Text: {type: str, default: abc}
      ByName: {type: Rounding, default: Nearest}
      ByNumber: {type: Rounding, default: Nearest, wire: number}
      To: {type: elem_kind, default: int8}
      Amount: {type: scalar, default: 1}
      Maybe: {type: int, optional: true}
      Axes: {type: ints, default: [9]}
      Gains: {type: floats, default: [9]}
      Wides: {type: doubles, default: [9]}
      Table: {type: tensor, optional: true}
    results: {Y: "tensor('float64', [14])"}
    verify: [alpha <= 0.1]
