nodes:
  Pool:
    members:
      Strides: list[int]
