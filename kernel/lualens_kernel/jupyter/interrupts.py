"""An interrupt message does what Ctrl-C would: it stops the running cell and its commands.

The kernelspecs ask for messages, because VS Code on Windows cannot signal a kernel and ends it
instead. Signals still work. Both reach the same handler, on the main thread.
"""

import contextlib
import os
import signal
import sys


def interrupt_process() -> None:
    """Any thread may call this. The main thread wakes from whatever it waits for."""
    if sys.platform == "win32":
        _interrupt_on_windows()
    elif os.getpgrp() == os.getpid():
        os.killpg(os.getpid(), signal.SIGINT)
    else:
        os.kill(os.getpid(), signal.SIGINT)  # The group is that of the program that started us.


def _interrupt_on_windows() -> None:
    """There `os.kill` would end the process, and a signal ends a sleep but not a read of a pipe."""
    import psutil

    # Listed first, since the signal lets the next cell start commands of its own.
    commands = psutil.Process().children(recursive=True)
    signal.raise_signal(signal.SIGINT)
    for command in commands:
        with contextlib.suppress(psutil.Error):
            if command.name().lower() != "conhost.exe":  # That one is our console.
                command.kill()
