# What the schemas do not say.

amend:
  Add: {commutative: true}
  And: {commutative: true}
  BitwiseAnd: {commutative: true}
  BitwiseOr: {commutative: true}
  BitwiseXor: {commutative: true}
  Equal: {commutative: true}
  Max: {commutative: true}
  Min: {commutative: true}
  Mul: {commutative: true}
  Or: {commutative: true}
  Xor: {commutative: true}

  Bernoulli: {random: true}
  Dropout: {random: true}
  DropoutV1: {random: true}
  DropoutV7: {random: true}
  Multinomial: {random: true}
  RandomNormal: {random: true}
  RandomNormalLike: {random: true}
  RandomUniform: {random: true}
  RandomUniformLike: {random: true}

  CastLike: {role: cast_like}
  Constant: {role: constant}
  ConstantV1: {role: constant}

  # onnxruntime runs more than the specification allows.
  MeanVarianceNormalization:
    verify: ["all(-x.type.rank <= axis < x.type.rank for axis in axes)"]
  PRelu:
    verify: ["broadcast(x, slope).dims == x.dims"]
  Attention:
    verify: [q.type.rank == k.type.rank == v.type.rank]
