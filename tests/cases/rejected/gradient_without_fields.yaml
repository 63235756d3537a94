nodes:
  A: {gradient: true}
