nodes:
  A: {side_effects: maybe}
