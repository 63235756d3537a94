nodes:
  A: {inputs: [X], overwrites: [Y]}
