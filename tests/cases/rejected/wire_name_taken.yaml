nodes:
  A: {}
  B: {op: A}
