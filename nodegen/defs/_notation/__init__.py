"""Checks the Python inside definitions, and gives trees. It is parsed, never run."""
