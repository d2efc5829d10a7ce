"""Times what the owner waits for, through the command line: Stop, and Activity with a long history."""

import argparse
import contextlib
import json
import os
import random
import sqlite3
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

ROUNDS = 15
DEEDS = ["Click button", "Click link", "Type into textbox", "Choose in combobox"]
WORDS = ["Search", "Basket", "Next", "Sign in", "Voucher", "Details", "Filter", "Continue", "Reply", "Inbox"]


class EndlessReply(BaseHTTPRequestHandler):
    """A scripted model that never stops writing."""

    streaming = threading.Event()

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        piece = json.dumps({"choices": [{"index": 0, "delta": {"content": "and then "}}]})
        with contextlib.suppress(OSError):
            for _ in range(3000):
                self.wfile.write(f"data: {piece}\n\n".encode())
                time.sleep(0.01)
                self.streaming.set()

    def log_message(self, format: str, *_: object) -> None:
        pass


class Installation:
    def __init__(self, program: Path, home: Path) -> None:
        self.program, self.home = program, home
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TAPFIRST_HOME": str(home / "data"),
        }

    def run(self, *arguments: str) -> str:
        return subprocess.check_output([self.program, *arguments], env=self.environment, text=True)

    def ms(self, *arguments: str) -> float:
        began = time.perf_counter()
        self.run(*arguments)
        return (time.perf_counter() - began) * 1000


def stops(tapfirst: Installation) -> Iterator[float]:
    model = ThreadingHTTPServer(("127.0.0.1", 0), EndlessReply)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    chosen = ["--model", "openai:gpt-4o-mini", "--base-url", f"http://127.0.0.1:{model.server_port}/v1"]
    quiet = subprocess.DEVNULL
    for _ in range(ROUNDS):
        EndlessReply.streaming.clear()
        command = [str(tapfirst.program), "run", "Tell a story", *chosen]
        with subprocess.Popen(command, env=tapfirst.environment, stdin=quiet, stdout=quiet, stderr=quiet):
            assert EndlessReply.streaming.wait(30), "the model was never called"
            yield tapfirst.ms("stop")
        time.sleep(0.05)


def add_history(tapfirst: Installation, entries: int) -> None:
    """Written straight into the database, in the journal's own format: browsing would take days."""
    task, chance = json.loads(tapfirst.run("tasks", "--json"))[0], random.Random(1)
    tapfirst.run("quit")

    def rows() -> Iterator[tuple[int, str, str, str]]:
        for number in range(10**6, 10**6 + entries):
            site = f"shop{chance.randrange(2000)}.example"
            title = f'{chance.choice(DEEDS)} "{chance.choice(WORDS)} {chance.randrange(50_000)}"'
            entry = {
                "id": number,
                "task": task["id"],
                "agent": "default",
                "at": task["started"],
                "event": "passed",
            }
            entry |= {"act": {"title": title, "site": site}, "grounds": {"by": "setting", "area": "web"}}
            yield (
                number,
                task["id"],
                f"{title} {site} default Your setting for Apps and web",
                json.dumps(entry),
            )

    with contextlib.closing(sqlite3.connect(tapfirst.home / "data/tapfirst.db")) as database, database:
        database.executemany(
            "INSERT INTO journal (id, task, activity, judged, json) VALUES (?, ?, ?, 0, ?)", rows()
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tapfirst", type=Path, default=Path("target/release/tapfirst"))
    parser.add_argument("--entries", type=int, default=1_000_000)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        tapfirst = Installation(chosen.tapfirst.resolve(), Path(home))
        try:
            timings = {"`stop` during a model's reply": list(stops(tapfirst))}
            add_history(tapfirst, chosen.entries)
            tapfirst.run("tasks")
            for title, arguments in {
                "the latest page": [],
                "a page halfway": ["--before", str(10**6 + chosen.entries // 2)],
                "a word in every entry": ["setting"],
                "a rare site": ["shop1234.example"],
                "three words": ["click vouch 4999"],
                "a word in none": ["nothing"],
            }.items():
                timings[f"`activity`, {title}"] = [
                    tapfirst.ms("activity", "--json", "--limit", "50", *arguments) for _ in range(ROUNDS)
                ]
        finally:
            tapfirst.run("quit")
    print("| Command | Median, ms | Slowest, ms |\n|---|---:|---:|")
    for title, samples in timings.items():
        print(f"| {title} | {median(samples):.0f} | {max(samples):.0f} |")


if __name__ == "__main__":
    main()
