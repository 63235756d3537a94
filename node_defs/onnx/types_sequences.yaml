# The types of the nodes that make or read a sequence.

amend:
  SequenceConstruct:
    results:
      output_sequence:
        infer: sequences.constructed(inputs_)
  SplitToSequence:
    results:
      output_sequence:
        infer: sequences.pieces(input, split, axis, keepdims)
  SequenceAt:
    results:
      tensor:
        infer: sequences.element(input_sequence)
  SequenceEmpty:
    members:
      dtype: {implied: 1}
