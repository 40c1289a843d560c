"""The layout of a data structure, in which arrays, lists and trees keep their shapes."""
