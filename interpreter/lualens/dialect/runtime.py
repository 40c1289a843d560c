"""How the dialects differ in the running machine."""

from typing import NamedTuple


class Runtime(NamedTuple):
    # The precisions that `tostring` tries on a float, until one reads back as the same number.
    float_digits: tuple[int, ...]


LUA_55 = Runtime(float_digits=(15, 17))
LUA_54 = Runtime(float_digits=(14,))
