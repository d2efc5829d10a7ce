"""What the gate adds to an allowed read of a connected app, and what many tools cost a model's context.

Run it from the repository's root: python3 -m bench.apps [--tapfirst BINARY]
The app is a scripted one that answers at once, so that the difference is all tapfirst's.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from bench.tools import McpClient

ROOT = Path(__file__).parent.parent
WARM_UP = 50


class Direct(McpClient):
    title = "the app"

    def __init__(self, binary: Path, home: Path) -> None:
        self.binary = binary
        self.home = home
        self.environment = {"HOME": str(home), "PATH": os.environ["PATH"], "TAPFIRST_ALLOW_SCRIPTS": "1"}

    def command(self) -> list[str | Path]:
        return [sys.executable, ROOT / "tests/apps/scripted_app.py", self.home]


class Gated(Direct):
    title = "tapfirst"

    def command(self) -> list[str | Path]:
        return [self.binary, "mcp"]

    def run(self, *arguments: str | Path) -> None:
        subprocess.check_output([self.binary, *arguments], env=self.environment)


def define(folder: Path, count: int) -> None:
    """Tools of about the size of the reference servers' own."""
    text = {"type": "string", "description": "Says which part of the report is wanted, and in what form."}
    schema = {"type": "object", "properties": {"path": text, "query": text, "format": text}}
    tools: list[dict[str, Any]] = [
        {
            "name": f"get_report_{number}",
            "description": f"Returns report {number}, with its totals for each month and each region. " * 4,
            "inputSchema": schema,
            "annotations": {"readOnlyHint": True},
        }
        for number in range(count)
    ]
    (folder / "tools.json").write_text(json.dumps(tools))


def milliseconds(client: McpClient, tool: str, arguments: dict[str, str]) -> float:
    began = time.perf_counter()
    reply = client.call(tool, **arguments)
    took = time.perf_counter() - began
    assert json.loads(reply) == arguments, reply
    return took * 1000


def measure(binary: Path, count: int, calls: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        define(home, count)
        (home / "report.txt").touch()
        direct, gated = Direct(binary, home), Gated(binary, home)
        try:
            gated.run("app", "add", "reports", "--", *direct.command())
            direct.start()
            gated.start()
            sizes = f"{direct.tool_list_bytes() / 1000:.1f} | {gated.tool_list_bytes() / 1000:.1f}"
            for name, arguments in {
                "words": {"query": "tea"},
                "a file": {"path": f"{home}/report.txt"},
            }.items():
                # In turns, so that both meet the same noise.
                pairs = [
                    (
                        milliseconds(direct, "get_report_0", arguments),
                        milliseconds(gated, "reports__get_report_0", arguments),
                    )
                    for _ in range(WARM_UP + calls)
                ][WARM_UP:]
                alone, through = (statistics.median(times) for times in zip(*pairs, strict=True))
                slow = statistics.quantiles((b - a for a, b in pairs), n=20)[-1]
                figures = " | ".join(f"{ms:.2f}" for ms in (alone, through, through - alone, slow))
                print(f"| {count} | {name} | {figures} | {sizes} |")
            direct.stop()
            gated.stop()
        finally:
            gated.run("quit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tapfirst", type=Path, default=ROOT / "target/release/tapfirst")
    parser.add_argument("--calls", type=int, default=1000)
    options = parser.parse_args()
    if not options.tapfirst.exists():
        parser.error(f"{options.tapfirst} is missing: run cargo build --release")
    print(
        "| Tools | Read of | Direct, ms | Through tapfirst, ms | Added, ms |"
        " Added, 95th percentile | App's tool list, kB | tapfirst's whole list, kB |"
    )
    print("|---" * 8 + "|")
    for count in (15, 500):
        measure(options.tapfirst.resolve(), count, options.calls)


if __name__ == "__main__":
    main()
