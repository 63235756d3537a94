nodes:
  A: {members: {X: {type: tensor, default: 1}}}
