"""An interrupt is put off where it would do harm or be lost, and arrives afterwards."""

import signal
import time

import pytest

from lualens.vm.interrupts import handling, uninterruptible
from oracle import machine


def wait_for_interrupt():
    for _ in range(1000):
        time.sleep(0.01)


def test_an_uninterruptible_function_finishes_first():
    done = []

    @uninterruptible
    def delicate():
        signal.raise_signal(signal.SIGINT)
        time.sleep(0.01)
        done.append(True)

    with pytest.raises(KeyboardInterrupt), handling(machine()):
        delicate()
        wait_for_interrupt()
    assert done


def test_an_interrupt_in_a_destructor_is_not_lost():
    class Interrupting:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt), handling(machine()):
        Interrupting()
        wait_for_interrupt()
