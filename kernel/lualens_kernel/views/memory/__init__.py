"""The views that say where the bytes are: `%heap` and `%%leaks`."""
