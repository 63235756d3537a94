nodes:
  A: {modes: [Max], members: {Mode: int}}
