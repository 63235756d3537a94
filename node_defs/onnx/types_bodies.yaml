# The types of nodes that run a body, and of those bodies' parameters.

amend:
  If:
    members:
      then_branch:
        parameters: flow.branch_parameters(cond, True)
      else_branch:
        parameters: flow.branch_parameters(cond, False)
    results:
      outputs:
        infer: flow.branched(cond, then_branch, else_branch)

  Loop:
    members:
      body:
        parameters: flow.loop_parameters(v_initial, body)
    results:
      v_final_and_scan_outputs:
        infer: flow.looped(m, cond, v_initial, body)

  Scan:
    members:
      body:
        parameters: flow.scan_parameters(initial_state_and_scan_inputs, scan_input_axes)
      scan_input_axes: &per_input
        implied: "[0] * num_scan_inputs"
      scan_input_directions: *per_input
      scan_output_axes: &per_output
        implied: "[0] * (len(body.outputs) - len(initial_state_and_scan_inputs) + num_scan_inputs)"
      scan_output_directions: *per_output
    results:
      final_state_and_scan_outputs:
        infer: flow.scanned(initial_state_and_scan_inputs, body, scan_input_axes, scan_output_axes)

  ScanV8:
    members:
      body:
        parameters: flow.batched_scan_parameters(initial_state_and_scan_inputs, num_scan_inputs)
      directions: *per_input
    results:
      final_state_and_scan_outputs:
        infer: flow.batch_scanned(initial_state_and_scan_inputs, body, num_scan_inputs)

  SequenceMap:
    members:
      body:
        parameters: flow.map_parameters([input_sequence, *additional_inputs])
    results:
      out_sequence:
        infer: flow.mapped(body)
