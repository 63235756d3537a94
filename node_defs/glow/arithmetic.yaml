# Element-wise arithmetic, comparisons and logic.

nodes:
  Add:
    doc: Adds two tensors.
    extends: Binary
    gradient: true
    commutative: true
    expand: onnx.Add(lhs, rhs)

  Mul:
    doc: Multiplies two tensors.
    extends: Binary
    gradient: true
    commutative: true
    expand: onnx.Mul(lhs, rhs)

  Sub:
    doc: Subtracts RHS from LHS.
    extends: Binary
    gradient: true
    expand: onnx.Sub(lhs, rhs)

  Div:
    doc: Divides LHS by RHS.
    extends: Binary
    gradient: true
    expand: onnx.Div(lhs, rhs)

  FloorDiv:
    doc: Divides and rounds down, or towards zero if Truncate is set.
    extends: Binary
    members:
      Truncate: bool

  Fmod:
    doc: The remainder of a division, with the sign of LHS.
    extends: Binary

  Max:
    doc: Keeps the larger of each pair.
    extends: Binary
    commutative: true

  Min:
    doc: Keeps the smaller of each pair.
    extends: Binary
    commutative: true

  Pow:
    doc: Raises LHS to the power RHS.
    extends: Binary

  MulConst:
    doc: Multiplies a tensor by a number.
    inputs: [RHS]
    members:
      LHS: float
    results:
      Result: rhs.type
    data_parallel: true

  RsubConst:
    doc: Subtracts a tensor from a number.
    inputs: [RHS]
    members:
      LHS: float
    results:
      Result: rhs.type
    data_parallel: true

  Modulo:
    doc: The remainder of an integer division by Divisor.
    extends: Unary
    members:
      Divisor: int
      SignFollowDivisor: bool

  CmpEQ:
    doc: True where LHS equals RHS.
    extends: Comparison
    commutative: true

  CmpNEQ:
    doc: True where LHS differs from RHS.
    extends: Comparison
    commutative: true

  CmpLT:
    doc: True where LHS is less than RHS.
    extends: Comparison

  CmpLTE:
    doc: True where LHS is at most RHS.
    extends: Comparison

  And:
    doc: True where both are true.
    extends: Binary
    commutative: true

  Or:
    doc: True where either is true.
    extends: Binary
    commutative: true

  Xor:
    doc: True where exactly one is true.
    extends: Binary
    commutative: true

  Not:
    doc: True where the input is false.
    extends: Unary

  BitwiseAnd:
    doc: Keeps the bits that both have.
    extends: Binary
    commutative: true

  BitwiseOr:
    doc: Keeps the bits that either has.
    extends: Binary
    commutative: true

  BitwiseXor:
    doc: Keeps the bits that exactly one has.
    extends: Binary
    commutative: true

  BitwiseNot:
    doc: Flips every bit.
    extends: Unary

  Select:
    doc: Takes LHS where Cond is true, and RHS elsewhere.
    inputs: [Cond, LHS, RHS]
    results:
      Result: broadcast(lhs, rhs, cond)
    data_parallel: true

  NonZero:
    doc: The positions at which Cond is true.
    inputs: [Cond]
    results: [Result]
    data_parallel: true

  IsNaN:
    doc: True where the input is not a number.
    inputs: [Input]
    results:
      Result: tensor("bool", input.dims)
    data_parallel: true

  ReplaceNaN:
    doc: Puts Value wherever the input is not a number.
    inputs: [Input]
    members:
      Value: float
    results:
      Result: input.type

  BatchedAdd:
    doc: Adds one slice to every item of a batch.
    inputs: [Batch, Slice]
    results:
      Result: batch.type

  BatchedMul:
    doc: Multiplies every item of a batch by one slice.
    inputs: [Batch, Slice]
    results:
      Result: batch.type
