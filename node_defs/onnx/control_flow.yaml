# The nodes that run a body, and the sequences and optionals that they carry.

amend:
  If:
    doc: "Runs one of two bodies, as a boolean says, and gives that body's outputs."
    members:
      then_branch:
        parameters: control_flow.branch_parameters(cond, True)
      else_branch:
        parameters: control_flow.branch_parameters(cond, False)
    results:
      outputs:
        infer: control_flow.if_types(cond, then_branch, else_branch)
    examples:
      - cond: bool[]
        then_branch: {outputs: [[1, 2]]}
        else_branch: {outputs: [[3, 4, 5]]}
        outputs: ["?"]

  Loop:
    doc: "Repeats a body up to a count or while a condition holds, carrying values along."
    members:
      body:
        parameters: control_flow.loop_parameters(v_initial, body)
    results:
      v_final_and_scan_outputs:
        infer: control_flow.loop_types(m, cond, v_initial, body)
    examples:
      - m: 3
        cond: true
        v_initial: ["float32[2]"]
        body: {parameters: ["int64[]", "bool[]", "?"], outputs: [1, 2, 0]}
        v_final_and_scan_outputs: ["?", "?"]

  Scan:
    doc: "Runs a body on each slice of its inputs, carrying state and stacking the outputs."
    members:
      body:
        parameters: control_flow.scan_parameters(initial_state_and_scan_inputs, scan_input_axes)
      scan_input_axes: {implied: "[0] * num_scan_inputs"}
      scan_input_directions: {implied: "[0] * num_scan_inputs"}
      scan_output_axes: &per_output
        implied: "[0] * (len(body.outputs) - len(initial_state_and_scan_inputs) + num_scan_inputs)"
      scan_output_directions: *per_output
    results:
      final_state_and_scan_outputs:
        infer: control_flow.scan_types(initial_state_and_scan_inputs, body, scan_input_axes, scan_output_axes)
    examples:
      - initial_state_and_scan_inputs: ["float32[2]", "float32[3, 4]"]
        body: {parameters: ["?", "?"], outputs: [0, 1]}
        num_scan_inputs: 1
        final_state_and_scan_outputs: ["?", "?"]

  ScanV8:
    doc: "Scan in opset 8, which has a batch axis first and takes `sequence_lens`."
    members:
      body:
        parameters: control_flow.batched_scan_parameters(initial_state_and_scan_inputs, num_scan_inputs)
      directions: {implied: "[0] * num_scan_inputs"}
    results:
      final_state_and_scan_outputs:
        infer: control_flow.batched_scan_types(initial_state_and_scan_inputs, body, num_scan_inputs)
    examples:
      - initial_state_and_scan_inputs: ["float32[1, 2]", "float32[1, 3, 4]"]
        body: {parameters: ["?", "?"], outputs: [0, 1]}
        num_scan_inputs: 1
        final_state_and_scan_outputs: ["?", "?"]

  SequenceMap:
    doc: "Runs a body on each tensor of a sequence, and gathers the outputs in sequences."
    members:
      body:
        parameters: control_flow.map_parameters([input_sequence, *additional_inputs])
    results:
      out_sequence:
        infer: control_flow.map_types(body)
    examples:
      - input_sequence: &sequence "sequence<float32[2, 3]>"
        additional_inputs: []
        body: {parameters: ["?"], outputs: [0]}
        out_sequence: ["?"]

  SequenceConstruct:
    doc: "Makes a sequence of its input tensors."
    results:
      output_sequence:
        infer: control_flow.construct_type(inputs_)
        content: control_flow.construct_content(inputs_)

  SequenceEmpty:
    doc: "Makes a sequence that holds no tensors yet."
    members:
      dtype: {implied: 1}

  SplitToSequence:
    doc: "Cuts a tensor along an axis, and gives the parts as one sequence."
    results:
      output_sequence:
        infer: control_flow.split_type(input, split, axis, keepdims)
        content: control_flow.split_content(input, split, axis)

  SequenceAt:
    doc: "Gives the tensor at one position of a sequence."
    results:
      tensor:
        infer: control_flow.item_type(input_sequence, position)
    examples:
      - {input_sequence: *sequence, position: 1}

  SequenceErase: {doc: "Copies a sequence without the tensor at one position, by default the last."}
  SequenceInsert: {doc: "Copies a sequence with one more tensor at a position, by default the end."}
  SequenceLength: {doc: "Counts the tensors in a sequence."}
  ConcatFromSequence: {doc: "Joins the tensors of a sequence along an existing axis, or stacks them on a new one."}
  Optional: {doc: "Wraps a value as an optional, or makes an empty optional of a given type."}
  OptionalGetElement: {doc: "Unwraps an optional, which must not be empty."}
  OptionalHasElement: {doc: "Tests whether an optional holds a value."}

rules:
  ItemOfSequence:
    group: simplify
    match: SequenceAt(SequenceConstruct(items), position)
    where: index = control_flow.index_in(position, items)
    replace: items[index]
    examples: [{items: ["float32[2]", "float32[3]"], position: -1}]

  ConcatOfSequence:
    group: simplify
    match: ConcatFromSequence(SequenceConstruct(items), axis=axis)
    where: not any(map(operands.is_empty, items))
    replace: Concat(items, axis=axis)

  # The Splits that this makes of one sequence are then merged.
  PartOfSequence:
    group: simplify
    match: SequenceAt(SplitToSequence(x, split, axis=axis), position)
    where:
      - parts = control_flow.part_sizes(x, split, axis)
      - index = control_flow.index_in(position, parts)
    replace: terms.split(x, parts, axis)[index]
    examples: [{x: "float32[n, 5]", split: 2, axis: 1, position: -1}]
