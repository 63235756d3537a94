"""Derives types on demand, and keeps them right through edits.

`_derive` decides which nodes to derive, along the edges in `_dependencies`. `_evaluate`
asks one node's definition or its `_provider`, and `_declared_types` decides what a file's
types add to that.
"""
