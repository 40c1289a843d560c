"""Lua 5.5 and 5.4 in Python: compiler, virtual machine, collector and library."""
