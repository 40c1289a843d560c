"""Run a program in a real kernel under `%limits memory 32M`, and watch the process."""

import re
from pathlib import Path

import psutil

MOST_MEGABYTES = 300
CAP = 4 << 30  # of address space, so that a leak fails the test and not the machine
LIMITS = "%reset\n%diagrams off\n%limits memory 32M\n%limits output 10K\n"


def run_capped(kernel, setup, program):
    """Run it after the setup, check the process's peak, and give the program's error."""
    pid = kernel.manager.provisioner.pid
    psutil.Process(pid).rlimit(psutil.RLIMIT_AS, (CAP, CAP))
    assert kernel.run(LIMITS + setup).error is None
    Path(f"/proc/{pid}/clear_refs").write_text("5")  # The peak starts afresh.
    error = kernel.run(program).error
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert int(peak[1]) >> 10 < MOST_MEGABYTES
    return error and error.value
