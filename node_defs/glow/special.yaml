# Tracing, fusion and calls to outside code.

nodes:
  TraceEvent:
    doc: Records a time stamp in Data.
    inputs: [Data]
    members:
      EventName: str
      EventType: str
      Index: uint
    side_effects: true

  ExternalFunctionCall:
    doc: Calls a function that a backend supplies.
    inputs:
      Inputs: {variadic: true}
    members:
      FunctionName: str
      FunctionImpl: str
      FunctionKind: str
    results: [Result]
    serialize: false
    side_effects: true

  TFLiteCustomOperator:
    doc: Stands for a custom TensorFlow Lite operator, with its options.
    inputs:
      Inputs: {variadic: true}
    members:
      OperatorType: str
      OperatorOptions: str
    results:
      Outputs: {variadic: true}

  FusionGroup:
    doc: A subgraph that a backend runs as one node.
    inputs:
      Inputs: {variadic: true}
    members:
      FusionGraph: {type: function, setter: true}
      FusionType: str
    results:
      Outputs: {variadic: true}
    serialize: false

  FusionGroupPlaceholder:
    doc: Stands, inside a fusion group, for one of the group's inputs.
    members:
      FusionGroupInputIndex: uint
    results: [Result]
    serialize: false
