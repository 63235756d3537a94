nodes:
  A: {members: [X]}
