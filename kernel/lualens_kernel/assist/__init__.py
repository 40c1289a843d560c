"""Help while typing: completion, Shift-Tab, and whether a console's input is finished.

Nothing here runs Lua code.
"""
