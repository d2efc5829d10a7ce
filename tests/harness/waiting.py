"""Tests wait for conditions, never for a fixed time."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Seconds. It costs nothing while all is well, so it suits a heavily loaded machine.
PATIENCE = 90


def until(condition: Callable[[], T | None], what: str) -> T:
    """Returns the first true value that the condition gives."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {PATIENCE} s for {what}")
        time.sleep(0.03)
    return value
