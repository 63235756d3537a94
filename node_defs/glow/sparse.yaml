# Conversions between sparse and dense data.

nodes:
  LengthsToRanges:
    doc: Turns lengths into (start, length) pairs.
    inputs: [Lengths]
    results:
      Result: with_dims(lengths, [lengths.dims[0], 2])

  LengthsRangeFill:
    doc: Counts up from zero once for each length.
    inputs: [Lengths]
    results: [Result]

  BatchSparseToDense:
    doc: Scatters each batch item's values into a row filled with DefaultValue.
    inputs: [Lengths, Indices, Values]
    members:
      DefaultValue: float
      DenseLastDim: uint
    results:
      Result: with_dims(values, [lengths.dims[0], dense_last_dim])

  FillExamplesWithIndicator:
    doc: Puts the rows of Data where Indicator is set, and zeros elsewhere.
    inputs: {Data: {shape: [_, row...]}, Indicator: {}}
    results:
      Result: with_dims(data, [indicator.dims[0], *row])

  SparseToDenseMask:
    doc: Lays out the values whose ids are in Mask, in the order of Mask.
    inputs: [Indices, Values, DefaultValue, Lengths]
    members:
      Mask: uints
    results: [Result]

  SparseLabelSplit:
    doc: Splits sparse labels into one list for each label.
    inputs: [Lengths, Indices, Values]
    members:
      NumLabels: uint
    results: [LabelValues, ExampleIds, GradientOffsetMap]

  BatchOneHot:
    doc: Encodes each column against its own list of values.
    inputs: [Data, Lengths, Values]
    results:
      Result: with_dims(data, [data.dims[0], values.dims[0]])
