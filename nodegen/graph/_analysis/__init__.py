"""What can be worked out from a graph without changing it."""
