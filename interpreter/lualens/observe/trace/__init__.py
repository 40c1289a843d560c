"""A run as a series of steps, each a bounded snapshot with what has just happened."""
