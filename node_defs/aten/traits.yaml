# What the schemas do not say.

amend:
  MulTensor: {commutative: true}
  Maximum: {commutative: true}
  Minimum: {commutative: true}
