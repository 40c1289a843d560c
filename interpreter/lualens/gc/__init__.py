"""The collector: a tracing one, incremental or generational, over a list of all objects."""
