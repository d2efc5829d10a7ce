"""The processes that a tool has started: their memory, and their end."""

import contextlib
import ctypes
import os
import re
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Process:
    arguments: list[str]
    is_browser: bool
    resident_mb: float
    proportional_mb: float


def adopt_daemons() -> None:
    """Keeps a tool's background processes among our descendants, to be counted and ended."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def descendants(pid: int) -> Iterator[int]:
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                for child in map(int, (thread / "children").read_text().split()):
                    yield child
                    yield from descendants(child)


def running() -> Iterator[Process]:
    for pid in descendants(os.getpid()):
        folder = Path(f"/proc/{pid}")
        with contextlib.suppress(OSError, KeyError):  # It has ended meanwhile.
            kb = dict(re.findall(r"^(\w+): +(\d+)", (folder / "smaps_rollup").read_text(), re.MULTILINE))
            yield Process(
                arguments=(folder / "cmdline").read_text().split("\0"),
                is_browser=(folder / "exe").readlink().name.startswith("chrom"),
                resident_mb=int(kb["Rss"]) / 1024,
                proportional_mb=int(kb["Pss"]) / 1024,
            )


def end_descendants() -> None:
    while pids := list(descendants(os.getpid())):
        for pid in pids:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
