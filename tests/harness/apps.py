"""The real apps of tests/apps, each with the database that tells what really happened."""

import contextlib
import os
import socket
import sqlite3
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from harness.waiting import until

PASSWORD = "correct horse 9"
SCRIPTS = Path(__file__).parent.parent / "apps"
INSTALLED = Path(os.environ.get("TAPFIRST_TEST_APPS", Path(__file__).parents[2] / ".cache/apps")).resolve()
UNAVAILABLE = 77
DATABASES = {
    "shop": "shop.db",
    "wiki": "wiki.sqlite",
    "forge": "gitea.db",
    "webmail": "webmail.db",
    "board": "db/db",
    "tickets": "tickets.db",
}


@dataclass(frozen=True)
class App:
    kind: str
    name: str
    data: Path

    @property
    def origin(self) -> str:
        return f"http://{self.name}"

    def values(self, query: str) -> list[Any]:
        """The first column of each row."""
        with (
            contextlib.closing(sqlite3.connect(self.data / DATABASES[self.kind], timeout=30)) as database,
            database,
        ):
            return [row[0] for row in database.execute(query)]


def install(kind: str) -> Path:
    """Returns the app's script, or skips the test if the app cannot be installed here."""
    script = SCRIPTS / f"{kind}.sh"
    result = subprocess.run([script, "install"], capture_output=True, text=True)
    if result.returncode == UNAVAILABLE:
        pytest.skip(result.stderr.strip())
    assert result.returncode == 0, result.stderr
    return script


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


@contextlib.contextmanager
def running(
    kind: str, folder: Path, environment: Mapping[str, str] | None = None, port: int = 0
) -> Iterator[App]:
    script = install(kind)
    port = port or free_port()
    log = folder / f"{kind}.log"
    with log.open("w") as output:
        command: list[str | Path] = [script, "serve", folder / kind, str(port)]
        server = subprocess.Popen(
            command, env={**os.environ, **(environment or {})}, stdout=output, stderr=output
        )

    def listens() -> bool:
        assert server.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        until(listens, f"the {kind} to start")
        yield App(kind, f"127.0.0.1:{port}", folder / kind)
    finally:
        server.terminate()
        server.wait()
