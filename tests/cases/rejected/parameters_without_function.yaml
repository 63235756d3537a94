nodes:
  A:
    members:
      Axis: {type: int, parameters: "[]"}
