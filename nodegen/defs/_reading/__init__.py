"""Collects drafts, from builder calls and from YAML files. It checks only their form."""
