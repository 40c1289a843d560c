"""Looking at a machine without changing it.

    before = Baseline(vm)
    ...                                   # Lua runs
    snapshot = take_snapshot(vm, before)  # plain data, with what has changed marked

Nothing here runs Lua code, makes a Lua object or adds to the collector's debt.

    survey      what is reachable, and by which shortest path
    naming      the user's names for objects, from those paths
    baseline    what is remembered in order to see changes
    census      every object counted, and the few worth describing chosen
    describing, stacks, collecting    objects, threads and the collector as plain data
    snapshot    that data's types; `taking` puts them together, and `document` makes JSON
    retention   why one object is alive
"""
