"""Getting swept objects' memory back from Python. No Lua program can see any of this.

Sweeping drops the list's reference, which frees an object at once unless it is part of a cycle.
Python's own cycle collector would crawl the whole Lua heap again and again, so it is off while Lua
runs, and is called here, after a sweep, when there can be something for it to find.
"""

import gc
from typing import Final

_BATCH: Final = 20_000
# A few objects can hold long strings or arrays, so this many bytes weigh as much as one object.
_BYTES_PER_OBJECT: Final = 256
_LEAST_SIGN: Final = 200_000  # containers; more than the code of a large program takes
_CONTAINERS_PER_OBJECT: Final = 3  # at most: a table, its array and its hash part


class PythonCycles:
    def __init__(self) -> None:
        self._unexamined = 0
        self._aged = 0
        self._heavy = 0  # all that swept objects have weighed beyond their number
        self._has_signs = False  # that the program makes cycles; most never do

    def after_sweep(self, swept: int, alive: int, bytes_before: int, bytes_after: int) -> None:
        by_weight = (bytes_before - bytes_after) // _BYTES_PER_OBJECT
        # Python counts the containers made less those freed. The live objects may explain that.
        unexplained = gc.get_count()[0] - alive * _CONTAINERS_PER_OBJECT
        self._heavy += max(by_weight - swept, 0)
        self._has_signs |= self._heavy > _BATCH or unexplained > _LEAST_SIGN
        self._unexamined += max(swept, by_weight)
        if self._unexamined < _BATCH or not self._has_signs:
            return
        self._aged += max(alive, bytes_after // _BYTES_PER_OBJECT) + self._unexamined // 8
        self._unexamined = 0
        if self._aged > 4 * alive + 5 * _BATCH:
            self.free_all()
        else:
            gc.collect(0)

    def free_all(self) -> None:
        self._unexamined = self._aged = 0
        gc.collect()
