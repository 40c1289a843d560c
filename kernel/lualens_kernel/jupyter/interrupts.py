"""Stopping the running cell from another thread: for an interrupt message, or at a shutdown.

The kernelspecs ask for messages, because VS Code on Windows cannot signal a kernel and ends it
instead. Signals still work. Both reach the same handler, on the main thread.
"""

import signal
import sys

from lualens.stdlib import processes
from lualens.vm.interrupts import interrupt_main_thread


def interrupt_cell() -> None:
    # Noted first, since the interrupt lets the next cell start commands of its own.
    awaited = processes.attended.copy()
    interrupt_main_thread()
    if sys.platform == "win32":  # There a wait for a pipe ends only when its command does.
        for child in awaited:
            child.signal_pipeline(signal.SIGINT)
