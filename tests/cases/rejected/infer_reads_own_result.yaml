nodes:
  A:
    results:
      Y: {infer: y.type}
