"""What nbconvert and papermill load, through the entry points in pyproject.toml."""
