"""Types, the data that has one, and what the runtime raises."""
