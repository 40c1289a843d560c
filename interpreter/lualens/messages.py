"""Every sentence of a picture goes through here, as one whole message with named parts.

The English template is the message's key in a gettext catalogue, so it must be a literal at the
place of the call. A sentence is never pieced together from fragments, and never read back.
The translations are in `languages/`; see docs/languages.md.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path
from string import Formatter
from typing import Any, Final

ENGLISH: Final = "en"
LANGUAGES: Final = (ENGLISH, "es")

language: str = ENGLISH
catalogue = NullTranslations()


def catalogue_path(code: str) -> Path:
    return Path(__file__).with_name("languages") / f"{code}.po"


@cache
def _catalogue_of(code: str) -> NullTranslations:
    if code == ENGLISH:
        return NullTranslations()
    from babel.messages import mofile, pofile

    compiled = BytesIO()
    with catalogue_path(code).open("rb") as source:
        mofile.write_mo(compiled, pofile.read_po(source))
    return GNUTranslations(BytesIO(compiled.getvalue()))


def use_language(code: str) -> None:
    global language, catalogue
    if code != language:
        language, catalogue = code, _catalogue_of(code)


@contextmanager
def in_language(code: str) -> Iterator[None]:
    earlier = language
    try:
        use_language(code)
        yield
    finally:
        use_language(earlier)


class _SpanishNumbers(Formatter):
    """`{count:,}` is 2000 or 20 000. A point or a comma there would read as Lua's own."""

    def format_field(self, value: Any, format_spec: str) -> str:
        text = format(value, format_spec)
        if format_spec != ",":
            return text
        return text.replace(",", " " if abs(value) >= 10_000 else "")


def _filled(text: str, parts: dict[str, object]) -> str:
    return _SpanishNumbers().vformat(text, (), parts) if language == "es" else text.format(**parts)


def grouped(number: int) -> str:
    return _filled("{number:,}", {"number": number})


def translated(text: str, /) -> str:
    return catalogue.gettext(text)


def message(text: str, /, **parts: object) -> str:
    """`message("{name} is closed.", name=name)`."""
    return _filled(translated(text), parts)


def plural(one: str, many: str, count: int, /, **parts: object) -> str:
    """`plural("{count} closure", "{count} closures", 2000)` is `2,000 closures`."""
    return _filled(catalogue.ngettext(one, many, count), {"count": grouped(count), **parts})


def template(text: str, /) -> str:
    """Mark a literal in a table as a message. Pass it to `message` when it is shown."""
    return text


def plural_template(one: str, many: str, /) -> tuple[str, str]:
    """Likewise for `plural`."""
    return one, many


def listed(names: list[str], most: int = 4, total: int | None = None) -> str:
    """`a, b and 3 more`. `total` counts the names that were not even passed."""
    shown = ", ".join(names[:most])
    rest = (len(names) if total is None else total) - len(names[:most])
    if rest <= 0:
        return shown
    return plural("{names} and {count} more", "{names} and {count} more", rest, names=shown)
