nodes:
  A:
    members:
      Axis: {type: int, optional: true, implied: y.type.rank}
    results: [Y]
