nodes:
  A: {verify: ['(yield)']}
