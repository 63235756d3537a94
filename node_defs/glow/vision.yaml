# Object detection.

nodes:
  NonMaxSuppression:
    doc: Keeps the best boxes and drops those that overlap them.
    inputs: [Boxes, Scores]
    members:
      CenterPointBox: uint
      MaxOutputBoxesPerClass: uint
      IouThreshold: float
      ScoreThreshold: float
      IsTFVersion4: bool
    results: [Indices, NumberOfSelectedIndices]

  ROIAlign:
    doc: Samples a fixed-size patch of the feature map for each box.
    inputs: [FeatureMap, Boxes, BatchIndices]
    members:
      Mode: {type: PoolingMode, wire: number}
      OutputHeight: uint
      OutputWidth: uint
      SamplingRatio: uint
      SpatialScale: float
      Aligned: bool
      Rotated: bool
    results:
      Result: with_dims(feature_map, [boxes.dims[0], output_height, output_width, feature_map.dims[-1]])

  BBoxTransform:
    doc: Applies predicted offsets to region proposals.
    inputs: [Rois, Deltas, ImInfo]
    members:
      Weights: floats
      ApplyScale: bool
      Rotated: bool
      AngleBoundOn: bool
      AngleBoundLo: int
      AngleBoundHi: int
      ClipAngleThresh: float
      LegacyPlusOne: bool
    results: [BoxOut, RoiBatchSplits]

  CollectRpnProposals:
    doc: Keeps the best-scoring proposals across pyramid levels.
    inputs:
      RoisIn: {variadic: true}
      RoisProbsIn: {variadic: true}
    members:
      RpnMaxLevel: int
      RpnMinLevel: int
      RpnPostNmsTopN: uint
    results: [Result]

  TFLiteDetectionPostProcess:
    doc: Decodes boxes against anchors and suppresses overlaps, as TensorFlow Lite does.
    inputs: [Boxes, Scores, Anchors]
    members:
      NumClasses: uint
      MaxDetections: uint
      MaxClassesPerDetection: uint
      MaxDetectionsPerClass: uint
      IouThreshold: float
      ScoreThreshold: float
      XScale: float
      YScale: float
      HScale: float
      WScale: float
      RegularNMS: bool
    results: [DetectionBoxes, DetectionClasses, DetectionScores, NumDetections]
