"""Magics: the lines of a cell that speak to the kernel. They only read their arguments."""

from lualens_kernel.magics import general, listings, measuring, pictures, trace
from lualens_kernel.magics.registry import MAGICS

__all__ = ["MAGICS", "general", "listings", "measuring", "pictures", "trace"]
