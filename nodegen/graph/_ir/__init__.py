"""Nodes, values, functions and modules, and the edits of them."""
