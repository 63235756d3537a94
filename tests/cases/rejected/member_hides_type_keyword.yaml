nodes:
  A: {members: {ResultType: int}, results: [Result]}
