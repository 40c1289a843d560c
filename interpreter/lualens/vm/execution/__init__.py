"""Running bytecode, by turning it into Python.

Each instruction is defined once, as the Python that it stands for (`variables`, `arithmetic`,
`comparisons`, `tables`, `control`, `iteration`). They are put together in two ways:

- `stepping` makes each instruction a function of its own and calls them one by one. It starts at
  once and can be watched, so it runs code that is cold, hooked or traced. It notes what each
  instruction meets (`feedback`).
- `translation` joins them into one Python function, with real loops and branches. It guesses that
  each will meet the same again. A wrong guess is a *miss*: the instruction fails before it has done
  anything, and `hand_over` lets stepping go on from there.

`routine` chooses between the two. `probing` adds a debugger's or a profiler's probes.
"""
