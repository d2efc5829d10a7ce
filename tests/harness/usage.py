"""What the server's own process uses, by the kernel's account."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

from harness.installation import Installation


@dataclass(frozen=True)
class Usage:
    resident_mb: float
    own_mb: float
    """What is resident, less the pages of its program and libraries, which the kernel can drop."""
    files: int
    threads: int
    switches: dict[str, int]
    """How often each thread has gone to sleep."""

    @staticmethod
    def of(tapfirst: Installation) -> "Usage":
        folder = Path(f"/proc/{tapfirst.pid}")
        status, switches = numbers_in(folder / "status"), {}
        for thread in (folder / "task").iterdir():
            with contextlib.suppress(OSError):  # It has ended meanwhile.
                counts = numbers_in(thread / "status")
                switches[thread.name] = counts["voluntary_ctxt_switches"]
        files = len(list((folder / "fd").iterdir()))
        return Usage(status["VmRSS"] / 1024, status["RssAnon"] / 1024, files, status["Threads"], switches)

    def wake_ups_since(self, earlier: "Usage") -> int:
        return sum(count - earlier.switches.get(thread, 0) for thread, count in self.switches.items())


def numbers_in(status: Path) -> dict[str, int]:
    return {name: int(value) for name, value in re.findall(r"^(\w+):\s+(\d+)", status.read_text(), re.M)}
