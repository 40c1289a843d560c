"""The one error that every part of the kernel may raise at the user."""

from lualens.messages import LANGUAGES, message, template


class UsageError(Exception):
    """A request that cannot be met. The message is all that the user sees."""


def known_language(code: str) -> str:
    if code.lower() not in LANGUAGES:
        text = template("there is no language '{code}': choose one of {known}")
        raise UsageError(message(text, code=code[:40], known=", ".join(LANGUAGES)))
    return code.lower()
