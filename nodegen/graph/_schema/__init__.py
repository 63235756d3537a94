"""What is known of a kind of node without an instance of it."""
