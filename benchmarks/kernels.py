"""Real kernel processes, timed from the client's side by the wall clock."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from report import WrongResult

from lualens_kernel.cli.install import KERNELSPECS
from lualens_kernel.recording import Transcript

LUALENS = json.loads((KERNELSPECS / "lualens" / "kernel.json").read_bytes())["argv"][1:]
EMPTY = [str(Path(__file__).with_name("empty_kernel.py")), "-f", "{connection_file}"]
PATIENCE = 300  # seconds


class Kernel:
    def __init__(self, client: Any, start_time: float) -> None:
        self.client = client
        self.start_time = start_time  # from launch to the answer to the first cell

    def run(self, code: str, may_fail: bool = False) -> tuple[float, Transcript]:
        """The time until the cell's reply and all its output have arrived, and that output."""
        transcript = Transcript()
        start = time.perf_counter()
        # With stdin, the client would be taken for a terminal.
        request = self.client.execute(code, allow_stdin=False, stop_on_error=False)
        while True:
            message = self.client.get_iopub_msg(timeout=PATIENCE)
            if message["parent_header"].get("msg_id") == request:
                transcript.messages.append((message["msg_type"], message["content"]))
                if message["content"].get("execution_state") == "idle":
                    break
        while self.client.get_shell_msg(timeout=PATIENCE)["parent_header"]["msg_id"] != request:
            pass
        seconds = time.perf_counter() - start
        if transcript.error and not may_fail:
            raise WrongResult(f"{code!r} failed: {transcript.error.value}")
        return seconds, transcript

    def draw(self, code: str, pictures: int = 1) -> float:
        """The time of a cell that has to give exactly this many pictures."""
        seconds, transcript = self.run(code)
        if len(transcript.pictures) != pictures:
            raise WrongResult(f"{code!r} drew {transcript.views}: {transcript.stderr}")
        return seconds


@contextmanager
def started(arguments: list[str]) -> Iterator[Kernel]:
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, "measured", "kernel.json")
        spec.parent.mkdir()
        spec.write_text(json.dumps({"argv": [sys.executable, *arguments], "display_name": ""}))
        manager = KernelManager(
            kernel_name="measured", kernel_spec_manager=KernelSpecManager(kernel_dirs=[folder])
        )
        start = time.perf_counter()
        manager.start_kernel(cwd=folder, stderr=subprocess.DEVNULL)
        client = manager.client()
        try:
            # By default a socket retries every 100 to 200 ms, which would blur the start time.
            client.context.reconnect_ivl = 5
            client.start_channels()
            client.execute("x = 1", reply=True, timeout=PATIENCE)
            kernel = Kernel(client, time.perf_counter() - start)
            client.wait_for_ready(timeout=PATIENCE)
            yield kernel
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)
