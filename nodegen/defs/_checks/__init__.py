"""Turns drafts into the model, and reports every fault."""
