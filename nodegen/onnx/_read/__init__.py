"""Turns a ModelProto into a module. Knows nothing of writing."""
