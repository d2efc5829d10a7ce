"""What the server's benchmarks share: an installation with its interfaces, a stopwatch and a table."""

import argparse
import contextlib
import functools
import itertools
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median

from bench.table import row
from bench.tools import McpClient
from harness.api import Api
from harness.connected import ScriptedApp, tool
from harness.waiting import until
from harness.world import World, fresh_world

LONGEST_RUN_SECONDS = 30 * 60
CARDS_A_TASK = 50

Work = Callable[[], object]


class Client(McpClient):
    title = "the MCP server"

    def __init__(self, command: Sequence[str | Path], home: Path, environment: dict[str, str]) -> None:
        self._command, self.home, self.environment = list(command), home, environment
        self.start()

    def command(self) -> list[str | Path]:
        return self._command

    def begin(self, name: str, /, **arguments: str) -> None:
        """Makes a call whose result nobody reads."""
        self.last_id += 1
        self.send(
            {"id": self.last_id, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        )


class Stage:
    def __init__(self, world: World, ending: contextlib.ExitStack) -> None:
        self.world = world
        self.tapfirst = world.tapfirst
        self.ending = ending
        self.serials = itertools.count()

    @functools.cached_property
    def api(self) -> Api:
        return Api(self.tapfirst)

    @functools.cached_property
    def notes(self) -> ScriptedApp:
        return ScriptedApp(self.tapfirst, "notes", [tool("post_note")])

    def connect(self, *options: str) -> Client:
        self.tapfirst.start()
        return self.client_of([self.tapfirst.program, "mcp", *options])

    def client_of(self, command: Sequence[str | Path]) -> Client:
        client = Client(command, self.tapfirst.home, self.tapfirst.environment)
        self.ending.callback(client.server.wait)
        self.ending.callback(client.server.kill)
        return client

    def run(self, *command: str | Path) -> None:
        """Waits without the polling that a time-out would bring into the timing."""
        quiet, place = subprocess.DEVNULL, self.tapfirst
        result = subprocess.run(
            command, env=place.environment, cwd=place.home, stdin=quiet, stdout=quiet, stderr=subprocess.PIPE
        )
        assert result.returncode == 0, result.stderr.decode()

    def cli(self, *arguments: str) -> Work:
        self.tapfirst.start()
        return lambda: self.run(self.tapfirst.program, *arguments)

    def get(self, path: str) -> Work:
        return functools.partial(self.api.read, "GET", path)

    def raise_cards(self, count: int) -> None:
        """Calls of an app's tool, from as many tasks as that takes."""
        assert self.notes
        for first in range(0, count, CARDS_A_TASK):
            client = self.connect()
            for _ in range(min(CARDS_A_TASK, count - first)):
                client.begin("notes__post_note", message=f"Note {next(self.serials)}")
        until(lambda: len(self.api.get("/api/cards")) >= count, "the cards")


@contextlib.contextmanager
def fresh_stage() -> Iterator[Stage]:
    # Codex does not set itself up in a home folder under /tmp, which may not be a disk either.
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        fresh_world(Path(folder)) as world,
        contextlib.ExitStack() as ending,
    ):
        yield Stage(world, ending)


def begin(name: str, description: str | None) -> argparse.ArgumentParser:
    """From here on, a signal or running out of time ends the benchmark with all that it started."""
    for sort in (signal.SIGTERM, signal.SIGALRM):
        signal.signal(sort, lambda *_: sys.exit("The benchmark was stopped, or took too long."))
    signal.alarm(LONGEST_RUN_SECONDS)
    return argparse.ArgumentParser(prog=f"bench/measure {name}", description=description)


def ms(work: Work) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def median_ms(work: Work, rounds: int) -> float:
    return median(ms(work) for _ in range(rounds))


def show_headings(words: Sequence[str], figures: Sequence[str]) -> None:
    print()
    show(*words, *figures)
    show(*["---"] * len(words), *["---:"] * len(figures))


def show(*cells: str | float) -> None:
    def text(cell: str | float) -> str:
        if isinstance(cell, str):
            return cell
        return f"{cell:,.{0 if isinstance(cell, int) or cell >= 100 else 1 if cell >= 10 else 2}f}"

    print(row(map(text, cells)), flush=True)
