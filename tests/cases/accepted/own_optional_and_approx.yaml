# The dialect's names win over the forms of a pattern.
nodes:
  optional: {inputs: [X], members: {Axis: int}, results: {Y: x.type}}
  approx: {inputs: [X], results: {Y: x.type}}
rules:
  R:
    match: approx(optional(approx(x)))
    replace: x
