nodes:
  A:
    inputs: [X]
    results:
      Y: {type: x.type, infer: x.type}
