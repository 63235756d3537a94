"""Turns a function into a ModelProto, and that into files. Knows nothing of reading."""
