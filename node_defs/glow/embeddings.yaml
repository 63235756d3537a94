# Embedding tables and segment sums.

nodes:
  Embedding:
    doc: Looks up one row of Weights for each index.
    inputs: [Weights, Indices]
    members:
      PadIdx: int
      Scale: bool
      Sparse: bool
    results:
      Result: with_dims(weights, indices.dims + weights.dims[1:])

  EmbeddingBag:
    doc: Sums weighted rows over bags that start at Offsets.
    inputs: {Data: {shape: [_, row...]}, Weights: {}, Indices: {}, Offsets: {}}
    members:
      HasEndOffset: bool
      LengthsMode: LengthsMode
      AvgLength: float
    results:
      Result: with_dims(data, [None, *row])

  EmbeddingBagByteRowwiseOffsets:
    doc: An EmbeddingBag whose rows are quantised and carry their own scale and offset.
    inputs: [Data, Weights, Indices, Offsets]
    members:
      UseFP16Accumulation: {type: bool, setter: true}
      HasEndOffset: bool
      LengthsMode: LengthsMode
      AvgLength: float
    results: [Result]

  LengthsSum:
    doc: Sums consecutive rows, in runs of the given lengths.
    inputs: {Data: {shape: [_, row...]}, Lengths: {}}
    results:
      Result: with_dims(data, [lengths.dims[0], *row])

  SparseLengthsSum:
    doc: Gathers rows by index and sums them in runs of the given lengths.
    inputs: {Data: {shape: [_, row...]}, Indices: {}, Lengths: {}}
    members:
      LengthsMode: LengthsMode
      AvgLength: float
    results:
      Result: with_dims(data, [lengths.dims[0], *row])
    gradient: true

  SparseLengthsWeightedSum:
    doc: A SparseLengthsSum in which each gathered row has a weight.
    inputs: {Data: {shape: [_, row...]}, Weights: {}, Indices: {}, Lengths: {}}
    members:
      LengthsMode: LengthsMode
      AvgLength: float
    results:
      Result: with_dims(data, [lengths.dims[0], *row])
    gradient: true

  RowwiseQuantizedSparseLengthsWeightedSum:
    doc: A weighted segment sum over rows with separate scales and offsets.
    inputs: [Data, Scales, Offsets, Weights, Indices, Lengths]
    members:
      UseFP16Accumulation: {type: bool, setter: true}
      LengthsMode: LengthsMode
      AvgLength: float
    results: [Result]

  FusedRowwiseQuantizedSparseLengthsWeightedSum:
    doc: A weighted segment sum over rows that carry their own scale and offset.
    inputs: [Data, Weights, Indices, Lengths]
    members:
      UseFP16Accumulation: {type: bool, setter: true}
      LengthsMode: LengthsMode
      AvgLength: float
    results: [Result]

  FusedRowwiseQuantizedSparseLengthsSum:
    doc: A segment sum over rows that carry their own scale and offset.
    inputs: [Data, Indices, Lengths]
    members:
      UseFP16Accumulation: {type: bool, setter: true}
      LengthsMode: LengthsMode
      AvgLength: float
    results: [Result]

  BatchedUnaryEmbeddingsBags:
    doc: Sums bags from several tables whose rows have one element.
    inputs: [Weights, TableOffsets, Offsets, Indices]
    results: [Result]

  IntNBitSplitEmbeddingBags:
    doc: Pools bags from several low-bit tables that are split across memories.
    inputs: [DevWeights, UvmWeights, WeightsPlacements, WeightsOffsets, WeightsTys, DimOffsets, Indices, Offsets]
    members:
      TotalDims: int
      PoolingMode: SplitEmbeddingPoolingMode
      OutputDType: SplitEmbeddingSparseType
    results: [Result]

  IntNBitSplitEmbeddingWeightedBags:
    doc: An IntNBitSplitEmbeddingBags in which each index has a weight.
    inputs: [DevWeights, UvmWeights, WeightsPlacements, WeightsOffsets, WeightsTys, DimOffsets, Indices, Offsets, IndiceWeight]
    members:
      TotalDims: int
      PoolingMode: SplitEmbeddingPoolingMode
      OutputDType: SplitEmbeddingSparseType
    results: [Result]

  PermutePooledEmbeddings:
    doc: Reorders the per-table column groups of pooled embeddings.
    inputs: [PooledEmbeddings, OffsetDimList, PermuteList, InvOffsetDimList, InvPermuteList]
    results:
      Result: pooled_embeddings.type
