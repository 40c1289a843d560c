"""Lua's standard library. Each `open_library(vm)` makes one of its tables."""
