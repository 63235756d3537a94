nodes:
  A: {inputs: {X: {elem_kinds: [float]}}}
