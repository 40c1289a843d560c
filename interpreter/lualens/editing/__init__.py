"""Editing a notebook or a module, and running it again, with the result of the edited file.

top_level.py     which variable each top-level declaration is, from run to run of a cell
origins.py       the cell that each function came from, and the top-level names that it uses
constants.py     compiling functions again, when a constant that was folded into them changes
leftovers.py     the functions that an edit could not reach
modules.py       loading a changed file again      definitions.py   what a file defined
replacing.py     putting new code and contents into objects that keep their identity
"""
