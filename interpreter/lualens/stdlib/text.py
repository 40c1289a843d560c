"""What the libraries that work on strings have in common."""


def start_offset(position: int, length: int) -> int:
    """How many bytes lie before a Lua position, which counts from the end when negative."""
    if position > 0:
        return position - 1
    return length + position if -length <= position < 0 else 0


def end_offset(position: int, length: int) -> int:
    """How many bytes lie up to a Lua position, that one included."""
    if position >= 0:
        return position if position < length else length
    return length + position + 1 if position >= -length else 0


def before_zero(string: str) -> str:
    """What C makes of a Lua string, where real Lua hands it a name or a format."""
    return string[: string.index("\0")] if "\0" in string else string
