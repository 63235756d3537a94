# Audio features and recurrent cells.

nodes:
  AudioSpectrogram:
    doc: The magnitudes of short-time Fourier transforms of a signal.
    inputs: [Input, Window, TwiddleFactors, BitReverseIndices, ComplexToRealWeights]
    members:
      WindowSize: uint
      WindowStride: uint
      MagnitudeSquared: bool
    results: [Spectrogram]

  MFCC:
    doc: The mel-frequency cepstral coefficients of a spectrogram.
    inputs: [Spectrogram, MelWeights, MelRanges, DctMat]
    members:
      SampleRate: float
      LowerFrequency: float
      UpperFrequency: float
      FilterBankCount: uint
      NumCoefficients: uint
    results: [Coefficients]

  LSTMUnit:
    doc: Turns an LSTM's four gates and its cell state into the next cell and hidden states.
    inputs: [Input, C]
    results:
      newC: c.type
      newH: c.type
