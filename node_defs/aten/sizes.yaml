# The sizes that a program reads from a tensor, so that dims follow them into `view` and its like.

amend:
  SymSizeInt:
    results:
      Result: {content: "[self_.dims[dim]]"}
  SymNumel:
    results:
      Result: {content: "[math.prod(self_.dims)]"}
