"""The Jupyter kernel and the command line of lualens."""

__version__ = "0.1.0"
