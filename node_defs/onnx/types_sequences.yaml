# The types of the nodes that make or read a sequence.

amend:
  SequenceConstruct:
    results:
      output_sequence:
        infer: sequences.constructed(inputs_)
        content: sequences.dims_in_turn(inputs_)
  SplitToSequence:
    results:
      output_sequence:
        infer: sequences.pieces(input, split, axis, keepdims)
        content: sequences.dims_of_pieces(input, split, axis)
  SequenceAt:
    results:
      tensor:
        infer: sequences.element(input_sequence, position)
  SequenceEmpty:
    members:
      dtype: {implied: 1}
