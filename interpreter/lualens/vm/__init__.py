"""The machine: values, tables, threads, upvalues, calls and execution."""
