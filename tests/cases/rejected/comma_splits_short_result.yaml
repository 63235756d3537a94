nodes:
  A:
    inputs: [A, B]
    results: {Result: matmul(a, b)}
