"""Every sentence of a picture goes through here, as one whole message with named parts.

The English template is the message's key in a gettext catalogue, so it must be a literal at the
place of the call. A sentence is never pieced together from fragments, and never read back.
"""

from gettext import NullTranslations

catalogue = NullTranslations()


def translated(text: str, /) -> str:
    return catalogue.gettext(text)


def message(text: str, /, **parts: object) -> str:
    """`message("{name} is closed.", name=name)`."""
    return translated(text).format(**parts)


def plural(one: str, many: str, count: int, /, **parts: object) -> str:
    """`plural("{count} closure", "{count} closures", 2000)` is `2,000 closures`."""
    return catalogue.ngettext(one, many, count).format(count=f"{count:,}", **parts)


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
