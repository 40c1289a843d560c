"""A real kernel process, spoken to over Jupyter's protocol."""

import queue
import time

import psutil
from jupyter_client.manager import KernelManager

from lualens_kernel.recording import Transcript

PATIENCE = 60  # seconds; only a hung kernel takes this long


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def descendants(kernel):
    return psutil.Process(kernel.manager.provisioner.pid).children(recursive=True)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class LiveKernel:
    def __init__(self, folder, name="lualens"):
        self.folder = folder
        self.manager = KernelManager(kernel_name=name)
        self.manager.start_kernel(cwd=str(folder))
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=PATIENCE)
        self.reply = None  # the content of the latest execute_reply
        self.prompts = []

    def stop(self):
        self.client.stop_channels()
        if self.manager.has_kernel:
            self.manager.shutdown_kernel(now=True)

    def restart(self, now=False):
        self.manager.restart_kernel(now=now)
        self.client.wait_for_ready(timeout=PATIENCE)

    def run(self, code, inputs=(), **options):
        """Run a cell to its end. `inputs` are the lines typed when it asks."""
        self.start(code, allow_stdin=bool(inputs), **options)
        self.prompts = []
        for line in inputs:
            self.prompts.append(self.wait_for_prompt())
            self.client.input(line)
        return self.finish()

    def start(self, code, **options):
        self._request = self.client.execute(code, **{"stop_on_error": False, **options})
        self._transcript = Transcript()
        self._deadline = time.monotonic() + PATIENCE

    def wait_for_prompt(self):
        return self.client.get_stdin_msg(timeout=PATIENCE)["content"]["prompt"]

    def wait_for_text(self, text):
        while text not in self._transcript.stdout + self._transcript.stderr:
            assert self._receive(), f"the cell ended early: {self._transcript}"

    def finish(self):
        while self._receive():
            pass
        self.reply = self._reply_to(self._request)
        self._transcript.pages = [p["data"]["text/plain"] for p in self.reply.get("payload", [])]
        return self._transcript

    def interrupt(self, delay=0.0):
        """Interrupt the started cell, and return its transcript."""
        time.sleep(delay)
        self.manager.interrupt_kernel()
        return self.finish()

    def ask(self, request, *arguments, **options):
        """The reply to a request other than execute, such as `complete`."""
        self._deadline = time.monotonic() + PATIENCE
        return self._reply_to(getattr(self.client, request)(*arguments, **options))

    def _reply_to(self, request):
        return self._next(self.client.get_shell_msg, request)["content"]

    def _receive(self):
        message = self._next(self.client.get_iopub_msg, self._request)
        kind, content = message["msg_type"], message["content"]
        if kind not in ("status", "execute_input"):
            self._transcript.messages.append((kind, content))
        return content.get("execution_state") != "idle"

    def _next(self, receive, request):
        while time.monotonic() < self._deadline:
            try:
                message = receive(timeout=1)
            except queue.Empty:
                assert self.manager.is_alive(), "the kernel died"
                continue
            if message["parent_header"].get("msg_id") == request:
                return message
        self.restart(now=True)  # so that the file's other tests can run
        raise TimeoutError("the kernel did not answer")
