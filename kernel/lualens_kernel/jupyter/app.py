"""The kernel's process, from opening its sockets to closing the Lua state."""

import atexit
import gc
import signal
import sys

from ipykernel.kernelapp import IPKernelApp

from lualens.dialect import Dialect


class KernelApp(IPKernelApp):
    dialect: Dialect

    def init_kernel(self) -> None:
        """The sockets are open by now, so a client connects while Lua is being imported."""
        from lualens_kernel.jupyter.kernel import LuaKernel

        LuaKernel.dialect = self.dialect
        self.kernel_class = LuaKernel
        super().init_kernel()

    def _ip_default(self) -> str:
        """jupyter_client lists the network's interfaces, even when it is given an address."""
        return super()._ip_default() if self.transport == "ipc" else "127.0.0.1"

    def init_path(self) -> None:
        """Keep the notebook's folder off Python's path, where a file could shadow a module."""

    def init_pdb(self) -> None:
        """There is no Python to debug."""


def serve(dialect: Dialect, jupyter_options: list[str]) -> None:
    # Only Lua writes to a cell. What Python and Graphviz print goes to the server's log.
    app = KernelApp.instance(outstream_class=None)
    app.dialect = dialect
    app.initialize(jupyter_options)
    gc.freeze()
    gc.enable()
    _share_time_with_other_threads()
    app.start()
    app.kernel.close()


def _share_time_with_other_threads() -> None:
    """Keep output, shutdown and the watch on Jupyter going during a runaway pattern.

    Python's `re` stops for signal handlers but not for other threads. Any handler lets them in.
    This timer counts processor time, so an idle kernel is never woken. Windows has none.
    """
    if sys.platform != "win32":
        signal.signal(signal.SIGVTALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02, 0.02)
        atexit.register(signal.setitimer, signal.ITIMER_VIRTUAL, 0)
