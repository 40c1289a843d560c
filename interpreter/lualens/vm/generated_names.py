"""The names by which `frames` finds its way in the Python that `execution` generates."""

import functools
from typing import Final

# Locals of a translated function. Its first parameter is the closure.
SLOTS: Final = "slots"  # the list that holds captured registers
VARARGS: Final = "varargs"
OPEN_RESULTS: Final = "rest"  # all results of the last call or `...`, for the next instruction
TO_CLOSE: Final = "to_close"  # only `frames` sets this one, before it changes such a variable
CLEARED: Final = "cleared"  # and this one: the ids of dead objects that registers only seem to hold
ACTIVATION: Final = "activation"  # in a translated loop: the stepped call that has entered it
CONTEXT: Final = "context"  # where a function with counting probes counts, and ...
OUTER_CONTEXT: Final = "outer"  # ... where its caller does

# One of its globals: the `Translation` that describes it.
TRANSLATION: Final = "lua_translation"


@functools.lru_cache(maxsize=256)
def register_name(register: int) -> str:
    return f"r{register}"
