"""Pictures as files. `formats` makes the bytes, from a live picture or a saved output alike."""
