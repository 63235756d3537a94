nodes:
  A: {members: {X: {type: int, wire: name}}}
