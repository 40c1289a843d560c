"""Looking at a machine without changing it: no Lua code runs, and no Lua object is made or kept.

before = Baseline.of_heap(vm)
...                                     # Lua runs
snapshot, changes = Observer(vm, before).observe()

model         the facts' types               reachability  what is alive, and by which path
selection     which objects to describe      reading, stacks, collector  describing them
names         what the user calls them       wording       facts as short text
baseline      the machine as it was          diff          what differs between two snapshots
journal       what the collector did         retention     why one object is alive
paths         `a.b[1]`, read raw             trace/        a run as a series of snapshots
"""
