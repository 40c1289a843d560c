"""A debugger that knows no protocol. JupyterLab's panel and the prompt are its two front ends.

debugger.py     when to stop: breakpoints, steps, pauses and errors
stack.py        the calls at a stop, and their variables
evaluation.py   running what the user types, in one of those calls
outer_names.py  the names in scope there that the bytecode knows nothing of
"""
