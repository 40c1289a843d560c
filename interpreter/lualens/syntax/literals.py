"""The value that a string literal spells."""

import re

NEWLINE = re.compile(r"\r\n?|\n\r?")

_ESCAPE = re.compile(
    r"""\\(?:
        (?P<simple>[abfnrtv\\"'])
      | (?P<newline>\r\n?|\n\r?)
      | (?P<skip>z\s*|\Z)
      | (?P<decimal>\d{1,3})
      | x(?P<hex>[\da-fA-F]{0,2})
      | u(?P<unicode>(?:\{(?:[\da-fA-F]+\}?)?)?)
      | (?P<invalid>)
    )""",
    re.ASCII | re.VERBOSE,
)
_SIMPLE = dict(zip("abfnrtv\\\"'", "\a\b\f\n\r\t\v\\\"'", strict=True))
_LARGEST_CODE_POINT = 0x7FFFFFFF


class BadEscapeError(Exception):
    """The escape that spans `start` to `end` is wrong; the character at `end` gave it away."""

    def __init__(self, reason: str, start: int, end: int) -> None:
        self.reason = reason
        self.start = start
        self.end = end


def long_string(text: str) -> str:
    """The value of `[==[ ... ]==]`."""
    bracket = text.index("[", 1) + 1
    return NEWLINE.sub("\n", text[bracket:-bracket]).removeprefix("\n")


def unescape(body: str) -> str:
    """The value of what stands between two quotes."""
    return _ESCAPE.sub(_replace, body) if "\\" in body else body


def encode_utf8(code: int) -> str:
    """UTF-8 as Lua extends it: up to six bytes, surrogates allowed."""
    if code < 0x80:
        return chr(code)
    length = (code.bit_length() + 3) // 5
    tail = [0x80 | code >> 6 * place & 0x3F for place in reversed(range(length - 1))]
    return "".join(map(chr, [0xFF00 >> length & 0xFF | code >> 6 * len(tail), *tail]))


def _replace(escape: re.Match[str]) -> str:
    kind = escape.lastgroup or ""
    text = escape[kind]
    reason, end = "hexadecimal digit expected", escape.end()
    if kind == "simple":
        return _SIMPLE[text]
    if kind in ("newline", "skip"):
        return "\n" if kind == "newline" else ""
    if kind == "hex" and len(text) == 2:
        return chr(int(text, 16))
    if kind == "decimal":
        if int(text) < 256:
            return chr(int(text))
        reason = "decimal escape too large"
    elif kind == "invalid":
        reason = "invalid escape sequence"
    elif kind == "unicode" and text != "{":
        digits = text.strip("{}")
        if not text:
            reason = "missing '{'"
        elif int(digits, 16) > _LARGEST_CODE_POINT:
            significant = digits.lstrip("0")
            fitting = len(digits) - len(significant) + (8 if significant[0] < "8" else 7)
            reason, end = "UTF-8 value too large", escape.start(kind) + 1 + fitting
        elif text.endswith("}"):
            return encode_utf8(int(digits, 16))
        else:
            reason = "missing '}'"
    raise BadEscapeError(reason, escape.start(), end)
