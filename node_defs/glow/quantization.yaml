# Quantisation and type conversion.

nodes:
  Quantize:
    doc: Turns real numbers into integers, by the result's scale and offset.
    inputs: [Input]
    results:
      Result: {infer: "tensor(None, input.dims)"}
    data_parallel: true

  Dequantize:
    doc: Turns quantised integers back into real numbers.
    inputs: [Input]
    results:
      Result: tensor("float32", input.dims)
    data_parallel: true

  RescaleQuantized:
    doc: Moves quantised data to the result's scale and offset.
    inputs: [Input]
    results:
      Result: {infer: "tensor(None, input.dims)"}
    data_parallel: true

  ConvertTo:
    doc: Converts each element to the result's element kind.
    inputs: [Input]
    results:
      Result: {infer: "tensor(None, input.dims)"}
    data_parallel: true

  IntLookupTable:
    doc: Maps each quantised element through a table.
    inputs: [Input, Mapping]
    results:
      Result: {infer: "tensor(None, input.dims)"}
    data_parallel: true

  LookupTable:
    doc: Approximates Operator by a table with an index.
    inputs: [Input, Table, TableIdx]
    members:
      Operator: LUTOperator
      OperatorArgs: floats
    results:
      Result: {infer: "tensor(None, input.dims)"}
    data_parallel: true

  QuantizationProfile:
    doc: Adds the input's range and distribution to a running histogram.
    inputs: [Input, Histogram, ComputationInfo]
    members:
      ProfiledNodeName: str
      ProfiledOutputNumber: uint
    overwrites: [ComputationInfo, Histogram]
    side_effects: true
