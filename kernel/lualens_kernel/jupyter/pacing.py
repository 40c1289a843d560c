"""Keeps a cell's messages below the rate at which a Jupyter server starts to drop them.

By default the server allows 3,000 messages and 3 MB of text in any three seconds, and starts
counting again with each cell. Waiting here slows a program that outruns that, and loses nothing.
"""

import json
import time

from lualens_kernel.session.output import Content, display_size


class Bucket:
    """Allows `burst` units at once, and `rate` a second from then on."""

    def __init__(self, burst: float, rate: float) -> None:
        self._burst = self._level = burst
        self._rate = rate
        self._time = time.monotonic()

    def take(self, amount: float) -> None:
        now = time.monotonic()
        self._level = min(self._burst, self._level + (now - self._time) * self._rate) - amount
        self._time = now

    def seconds_owed(self) -> float:
        return -self._level / self._rate - (time.monotonic() - self._time)


class Pacer:
    def __init__(self) -> None:
        self._messages = Bucket(burst=600, rate=700)
        self._text = Bucket(burst=1_100_000, rate=550_000)
        # No server limits these, but they wait in this process until it has taken them.
        self._displays = Bucket(burst=20_000_000, rate=20_000_000)

    def count(self, kind: str, content: Content) -> None:
        self._messages.take(1)
        if kind == "stream":
            self._text.take(len(json.dumps(content, ensure_ascii=False).encode()))
        elif "data" in content:
            self._displays.take(display_size(content["data"]))

    def wait(self) -> None:
        seconds = max(one.seconds_owed() for one in (self._messages, self._text, self._displays))
        if seconds > 0:
            time.sleep(seconds)
