"""Times a snapshot of unchanged files, next to restic's."""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from bench.table import row

FILES_A_FOLDER = 25


def fill(home: Path, count: int, mean_bytes: int) -> None:
    chance = random.Random(count)
    for number in range(count):
        leaf = number // FILES_A_FOLDER
        folder = home / f"project-{leaf // 400}" / f"part-{leaf // 20 % 20}" / f"folder-{leaf % 20}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file-{number}.dat").write_bytes(chance.randbytes(int(chance.expovariate(1 / mean_bytes))))


def ms(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def ask(agent: subprocess.Popen[str], method: str, **parameters: object) -> Any:
    assert agent.stdin and agent.stdout
    message = {"jsonrpc": "2.0", "id": time.monotonic_ns() % 2**31, "method": method, "params": parameters}
    print(json.dumps(message), file=agent.stdin, flush=True)
    return next(reply for reply in map(json.loads, agent.stdout) if "id" in reply)["result"]


def measure(tapfirst: Path, folder: Path, rounds: int) -> list[float]:
    """The first time and the median of the later ones: for tapfirst, then for restic."""
    home = folder / "home"
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "TAPFIRST_HOME": str(folder / "data"),
        "TAPFIRST_ALLOW_SCRIPTS": "1",
        "RESTIC_REPOSITORY": str(folder / "restic"),
        "RESTIC_CACHE_DIR": str(folder / "restic-cache"),
        "RESTIC_PASSWORD": "benchmark",
    }

    def run(*command: str | Path) -> None:
        subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)

    def outside_command() -> None:
        result = ask(agent, "tools/call", name="run_command", arguments={"command": "true", "outside": True})
        while result["content"][0]["text"].startswith("Still waiting"):
            result = ask(agent, "tools/call", name="wait_for_approval", arguments={"card": "last"})
        assert "exit status 0" in result["content"][0]["text"], result

    run("restic", "init")
    run(tapfirst, "rule", "add", "allow", "--kind", "outside", "--command", "true")
    try:
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [tapfirst, "mcp"], env=environment, stdin=pipe, stdout=pipe, text=True
        ) as agent:
            client = {"name": "benchmark", "version": "1"}
            ask(agent, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
            print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=agent.stdin, flush=True)
            pairs = [
                (ms(outside_command), ms(lambda: run("restic", "backup", home))) for _ in range(1 + rounds)
            ]
    finally:
        run(tapfirst, "quit")
    return [figure for first, *later in zip(*pairs, strict=True) for figure in (first, median(later))]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/snapshot", description=__doc__)
    parser.add_argument("--tapfirst", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--files", type=int, nargs="+", default=[50_000, 500_000], help="sizes of the trees")
    parser.add_argument("--bytes", type=int, default=2_000, help="mean size of a file")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    headings = ["Files", "tapfirst, first", "tapfirst, unchanged", "restic, first", "restic, unchanged"]
    print(row([*headings, "One snapshot ÷ restic's", "µs a file"]))
    print(row(["---:"] * 7))
    for count in options.files:
        with tempfile.TemporaryDirectory() as folder:
            fill(Path(folder, "home"), count, options.bytes)
            figures = measure(options.tapfirst.resolve(), Path(folder), options.rounds)
        one = figures[1] / 2
        times = (f"{figure:,.0f}" for figure in figures)
        print(row([f"{count:,}", *times, f"{one / figures[3]:.2f}", f"{1000 * one / count:.1f}"]), flush=True)
    print("\nMilliseconds. tapfirst's are for a whole outside command, which takes two snapshots.")


if __name__ == "__main__":
    main()
