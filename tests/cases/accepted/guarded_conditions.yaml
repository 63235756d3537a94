# Each side of an `and` is a check. One that reads a part of a type may stop.
nodes:
  Relu: {inputs: [X], results: {Y: x.type}}
rules:
  R:
    match: Relu(x)
    where:
      - x.type.rank == 2 and not is_constant(x)
      - x.type.elem_kind == "float32"
      - x.type.dims is not None
    replace: x
