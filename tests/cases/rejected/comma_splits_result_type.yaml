nodes:
  A:
    inputs: [A, B]
    results: {R: {type: matmul(a, b)}}
