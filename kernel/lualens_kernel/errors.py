"""The one error that every part of the kernel may raise at the user."""


class UsageError(Exception):
    """A request that cannot be met. The message is all that the user sees."""
