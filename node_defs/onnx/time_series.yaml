# The nodes that step along time: recurrent layers and Fourier transforms.

amend:
  RNN:
    doc: "Runs one plain recurrent layer over a sequence."
    members:
      hidden_size: {implied: "r.dims[2]"}
    results: &recurrent
      Y:
        infer: time_series.states_type(x, direction, hidden_size, layout)
      Y_h: &last
        infer: time_series.last_state_type(x, direction, hidden_size, layout)
    examples:
      - {x: &steps "float32[5, 2, 3]", w: "float32[1, 4, 3]", r: "float32[1, 4, 4]", hidden_size: 4, y: "?", y_h: "?"}
      - {x: *steps, w: "float32[2, 4, 3]", r: "float32[2, 4, 4]", hidden_size: 4, direction: bidirectional, y: "?"}

  GRU:
    doc: "Runs one layer of gated recurrent units over a sequence."
    members: &gates
      hidden_size: {implied: "r.dims[2]"}
      activations: {implied: "['Sigmoid', 'Tanh'] * time_series.directions(direction)"}
    results: *recurrent
    examples:
      - {x: *steps, w: "float32[1, 12, 3]", r: "float32[1, 12, 4]", hidden_size: 4, y: "?", y_h: "?"}

  GRUV1:
    doc: "GRU before opset 3, which has no `linear_before_reset`."
    members: *gates
    results:
      Y:
        infer: time_series.states_type(x, direction, hidden_size)
      Y_h:
        infer: time_series.last_state_type(x, direction, hidden_size)

  LSTM:
    doc: "Runs one layer of long short-term memory cells over a sequence."
    members:
      hidden_size: {implied: "r.dims[2]"}
      activations: {implied: "['Sigmoid', 'Tanh', 'Tanh'] * time_series.directions(direction)"}
    results:
      <<: *recurrent
      Y_c: *last
    examples:
      - {x: *steps, w: "float32[1, 16, 3]", r: "float32[1, 16, 4]", hidden_size: 4, y: "?", y_h: "?", y_c: "?"}

  DFT: {doc: "Takes the discrete Fourier transform along an axis, or its inverse."}
  DFTV17: {doc: "DFT in opsets 17 to 19, where `axis` is a member and defaults to 1."}

  STFT:
    doc: "Takes the Fourier transform of each sliding, windowed frame of a signal."
    results:
      output:
        infer: time_series.stft_type(signal, frame_step, window, frame_length, onesided)
    examples:
      - {signal: "float32[1, 9, 1]", frame_step: 2, window: "float32[4]", frame_length: 4}

  BlackmanWindow: {doc: "Makes a Blackman window of the given length, for signal processing."}
  HammingWindow: {doc: "Makes a Hamming window of the given length, for signal processing."}
  HannWindow: {doc: "Makes a Hann window of the given length, for signal processing."}
  MelWeightMatrix: {doc: "Makes the matrix that maps the bins of a spectrum to bands on the mel scale."}
