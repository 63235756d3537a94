"""What generated code calls, beyond its fields."""
