nodes:
  A: {members: {X: {type: uint, default: -1}}}
