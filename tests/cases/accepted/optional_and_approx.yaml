nodes:
  Pool:
    inputs: {X: {}, Scale: {}, Mask: {optional: true}}
    members:
      Strides: &ones {type: ints, optional: true, implied: "[1] * x.type.rank"}
      Dilations: *ones
      Kernel: *ones
      Pads: *ones
      Slope: {type: float, default: 1}
    results: {Y: x.type}
rules:
  R:
    match: >-
      Pool(x, approx(-1.50), optional(mask),
      strides=optional(s), dilations=[2, 2], pads=p, slope=approx(1e-5))
    replace: Pool(x, x, mask, strides=p, pads=s)
