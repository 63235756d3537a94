nodes:
  A: {inputs: ['+']}
