"""How the dialects differ in the running machine."""

from typing import NamedTuple


class Runtime(NamedTuple):
    # The precisions that `tostring` tries on a float, until one reads back as the same number.
    float_digits: tuple[int, ...]

    # What `collectgarbage("count")` charges, in bytes.
    table_bytes: int
    array_header_bytes: int
    array_slot_bytes: int
    large_hash_header_bytes: int
    long_string_bytes: int  # besides its text
    thread_header_bytes: int  # besides its stack
    global_state_bytes: int
    # What a full stack grows to, in percent.
    stack_growth: int
    # An array part of n slots is worth having when `entries * factor >= n + margin`.
    array_density: tuple[int, int]
    # `#` looks for a border from the middle of a fresh array part, not from its end.
    border_from_middle: bool

    # Without `__le`, `a <= b` is `not (b < a)`, as in a stock build of 5.4.
    le_falls_back_on_lt: bool
    # On a normal exit, `__close` gets nil as a second argument.
    close_gets_nil: bool
    # `error(nil)` raises this instead.
    nil_error: str | None
    # How many `__call` metamethods may follow each other. Errors then count their arguments apart.
    call_chain_limit: int | None
    # A traceback prefers a function's name in `package.loaded` to the name it was called by.
    traceback_prefers_global_names: bool
    # The key under which the registry has the main thread.
    registry_main_thread: int
    # The position in an error raised by a stripped chunk.
    stripped_position: str
    # Errors say "method" even when its name is too long, or too late a constant, for SELF.
    names_every_method: bool
    # How many values `pairs` returns.
    pairs_results: int
    # `coroutine.close()` may close the running coroutine.
    coroutine_closes_itself: bool

    # `collectgarbage` is tuned by "param", not by "setpause", "setstepmul" and mode arguments.
    collector_has_param_option: bool
    collector_pause: int
    collector_step_multiplier: int
    collector_step_bytes: int
    collector_major_growth: int
    # The unit of the argument of `collectgarbage("step", n)`, in bytes.
    collector_step_unit: int
    # A step's work grows with the debt, so one big step can finish a cycle.
    collector_step_pays_debt: bool
    # A full collection in generational mode starts with a sweep, which may shrink the string table.
    collector_sweeps_before_major: bool


LUA_55 = Runtime(
    float_digits=(15, 17),
    table_bytes=48,
    array_header_bytes=4,
    array_slot_bytes=9,
    large_hash_header_bytes=8,
    long_string_bytes=33,
    thread_header_bytes=216,
    global_state_bytes=1408,
    stack_growth=150,
    array_density=(3, 0),
    border_from_middle=True,
    le_falls_back_on_lt=False,
    close_gets_nil=False,
    nil_error="<no error object>",
    call_chain_limit=15,
    traceback_prefers_global_names=False,
    registry_main_thread=3,
    stripped_position="?:?: ",
    names_every_method=False,
    pairs_results=4,
    coroutine_closes_itself=True,
    collector_has_param_option=True,
    collector_pause=250,
    collector_step_multiplier=200,
    collector_step_bytes=9600,
    collector_major_growth=70,
    collector_step_unit=1,
    collector_step_pays_debt=False,
    collector_sweeps_before_major=True,
)
LUA_54 = Runtime(
    float_digits=(14,),
    table_bytes=56,
    array_header_bytes=0,
    array_slot_bytes=16,
    large_hash_header_bytes=0,
    long_string_bytes=25,
    thread_header_bytes=208,
    global_state_bytes=1416,
    stack_growth=200,
    array_density=(2, 1),
    border_from_middle=False,
    le_falls_back_on_lt=True,
    close_gets_nil=True,
    nil_error=None,
    call_chain_limit=None,
    traceback_prefers_global_names=True,
    registry_main_thread=1,
    stripped_position="?:-1: ",
    names_every_method=True,
    pairs_results=3,
    coroutine_closes_itself=False,
    collector_has_param_option=False,
    collector_pause=200,
    collector_step_multiplier=100,
    collector_step_bytes=8192,
    collector_major_growth=100,
    collector_step_unit=1024,
    collector_step_pays_debt=True,
    collector_sweeps_before_major=False,
)
