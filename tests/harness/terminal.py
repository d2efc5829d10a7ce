"""A command that the owner runs in person."""

import os
import pty
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from harness.waiting import PATIENCE, until


class Terminal:
    def __init__(self, command: Sequence[str | Path], environment: Mapping[str, str]) -> None:
        self._shown = b""
        self._keyboard, device = pty.openpty()
        self._process = subprocess.Popen(
            ["setsid", "--ctty", "--wait", *command],
            env={**environment, "TERM": "xterm"},
            stdin=device,
            stdout=device,
            stderr=device,
        )
        os.close(device)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def screen(self) -> str:
        """All that it has printed so far."""
        return self._shown.decode(errors="replace")

    def wait_for(self, text: str) -> None:
        until(lambda: text in self.screen, f"{text!r} in the terminal")

    def press(self, keys: str) -> None:
        os.write(self._keyboard, keys.encode())

    def exit_status(self) -> int:
        return self._process.wait(PATIENCE)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._reader.join(PATIENCE)
        os.close(self._keyboard)

    def _read(self) -> None:
        with suppress(OSError):  # How a terminal says that its last program has ended.
            while chunk := os.read(self._keyboard, 4096):
                self._shown += chunk
