"""Jupyter's protocol and the kernel's process. Each request is handed to a `Session`."""
