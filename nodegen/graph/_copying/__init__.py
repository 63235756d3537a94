"""Clones, cut-out functions and pickles."""
