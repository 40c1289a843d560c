"""Where the bytes of the heap are, and who keeps them there."""
