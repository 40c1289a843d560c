"""Magics: the lines of a cell that speak to the kernel, not to Lua.

`parser` finds them in a cell and `registry` names them. Every other module here defines some.
"""
