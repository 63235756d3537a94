"""The versions that a module has until it is given others."""

# Runtimes lag the newest opsets, so a new module has those of ONNX 1.16.
DEFAULT_OPSETS = {"": 21, "ai.onnx.ml": 5}
