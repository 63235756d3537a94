nodes:
  A:
    members:
      Axis: {type: int, optional: true, implied: axis or 0}
