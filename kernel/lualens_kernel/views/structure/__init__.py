"""`%draw`: any values as a data structure."""
