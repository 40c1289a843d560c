"""What a run cost: a table of functions, a flame graph and the source."""
