nodes:
  A: {members: {X: {type: float, default: 1e99}}}
