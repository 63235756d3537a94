"""Brings a ModelProto to another opset, before it is read."""
