"""The one error of drawing, apart so that it can be caught without importing Graphviz."""

from lualens_kernel.errors import UsageError


class DrawingError(UsageError):
    """This picture cannot be made. Nothing else is affected."""
