"""Keeping Python's own cycle collector out of the way."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_python_collector() -> Iterator[None]:
    """While much is being built, it would crawl it all again and again, and free nothing."""
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()
