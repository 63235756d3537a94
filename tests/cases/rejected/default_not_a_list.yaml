nodes:
  A: {members: {X: {type: ints, default: 1}}}
