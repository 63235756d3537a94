"""From exported programs to modules."""
