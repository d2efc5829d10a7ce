"""Ten agents send notes while browsers, apps, sandboxes, sites and model connections fail at random.

Half are the built-in agent with a scripted model, and half are MCP clients. The run is judged by what the
sites and apps received. The seed fixes each party's choices, but not how they interleave.
"""

import argparse
import contextlib
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import psutil

from bench.processes import adopt_daemons
from harness.api import Api
from harness.usage import Usage
from harness.waiting import PATIENCE
from harness.world import fresh_world
from soak import storm
from soak.agents import Worker
from soak.town import Town

# Seconds.
SAMPLE_EVERY = 5
BROWSER_IDLE = 120
# A shorter run is still warming up, so its memory is shown but not judged.
SHORTEST_JUDGED_MINUTES = 10
MOST_GROWTH = 1.1


def background(town: Town, work: Callable[..., None], *arguments: object) -> threading.Thread:
    def run() -> None:
        try:
            work(*arguments)
        except Exception:
            town.faults.append(traceback.format_exc())

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


def endure(town: Town, api: Api, workers: list[Worker], options: argparse.Namespace) -> list[Usage]:
    over, gone, samples = threading.Event(), threading.Event(), []
    owner = background(town, storm.answer_cards, town, api, gone)
    town.stormy.set()
    threads = [background(town, worker.work, over, options.pause) for worker in workers]
    threads.append(background(town, storm.break_things, town, api, over, options.pause / 2))
    try:
        end = time.monotonic() + 60 * options.minutes
        while time.monotonic() < end:
            time.sleep(SAMPLE_EVERY)
            samples.append(Usage.of(town.world.tapfirst))
    finally:
        over.set()
        town.stormy.clear()
        for thread in threads:
            thread.join()
    for worker in workers:
        background(town, worker.prove).join()
    gone.set()
    owner.join()
    return samples


def left_of(things: Callable[[], list[str]], seconds: float) -> list[str]:
    end = time.monotonic() + seconds
    while (left := things()) and time.monotonic() < end:
        time.sleep(1)
    return left


def strays(*spared: psutil.Process) -> list[str]:
    """Orphans come to this process, so its descendants are all that the installation has left."""
    roles = storm.by_role([each for each in psutil.Process().children(recursive=True) if each not in spared])
    if spared:
        roles.pop("app", None)  # An app stays connected.
    return [f"{role} {process}" for role, processes in roles.items() for process in processes]


def flatness(samples: list[Usage], is_judged: bool) -> Iterator[tuple[str, str, bool]]:
    quarter = max(len(samples) // 4, 1)
    for title, field in {"Own memory, MB": "own_mb", "Open files": "files", "Threads": "threads"}.items():
        values = [getattr(sample, field) for sample in samples]
        quarters = [
            median(values[start : start + quarter] or values) for start in range(0, 4 * quarter, quarter)
        ]
        grew = is_judged and field == "own_mb" and quarters[3] > MOST_GROWTH * quarters[1]
        yield f"{title}, median of each quarter", ", ".join(f"{value:.0f}" for value in quarters), grew


def soak(folder: Path, options: argparse.Namespace) -> bool:
    with fresh_world(folder) as world:
        names = [f"agent{number}" for number in range(options.agents)]
        town, api = Town(world, names, options.seed), Api(world.tapfirst)
        workers = [Worker(town, name, is_built_in=number % 2 == 0) for number, name in enumerate(names)]
        samples = endure(town, api, workers, options)
        server = world.tapfirst.processes()[0]
        found = {
            "Stuck tasks": left_of(lambda: [str(task) for task in storm.unended(api)], PATIENCE),
            "Cards left waiting": [card["title"] for card in api.get("/api/cards")],
            "Processes left when idle": left_of(lambda: strays(server), BROWSER_IDLE + PATIENCE),
            "Errors in the log": [
                line for line in world.tapfirst.log.read_text().splitlines() if "ERROR" in line
            ],
        }
        at_rest = Usage.of(world.tapfirst)
        world.tapfirst.command("quit")
        found["Processes left after quit"] = left_of(strays, 5)
    arrivals = town.arrivals()
    found["Duplicates"] = [note for note, count in arrivals.items() if count > 1]
    found["Arrived without a yes"] = [note for note in arrivals if note not in town.allowed]
    found["Stuck calls, and errands that failed after the storm"] = town.faults

    rows = [(title, f"{count:,}", False) for title, count in sorted(town.happened.items())]
    rows.append(("Notes that arrived", f"{len(arrivals):,}", not arrivals))
    rows += [(title, str(len(faults)), bool(faults)) for title, faults in found.items()]
    rows += flatness(samples, options.minutes >= SHORTEST_JUDGED_MINUTES)
    rows.append(("At rest: own MB, open files", f"{at_rest.own_mb:.0f}, {at_rest.files}", False))
    print(f"| {options.agents} agents, {options.minutes:g} minutes, seed {options.seed} | |\n|---|---:|")
    for title, figure, is_fault in rows:
        print(f"| {title} | {figure}{' FAULT' * is_fault} |")
    for title, faults in found.items():
        sys.stderr.writelines(f"{title}: {fault}\n" for fault in faults)
    return not any(is_fault for *_, is_fault in rows)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--agents", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pause", type=float, default=12, help="mean seconds between an agent's errands")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep the log and data in this new folder"
    )
    options = parser.parse_args()
    adopt_daemons()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the installation is ended too.
    with contextlib.ExitStack() as ending:
        folder = options.keep or Path(ending.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(exist_ok=True)
        return 0 if soak(folder.resolve(), options) else 1


sys.exit(main())
