"""Plays MiniWoB++ through MCP with scripted solvers, and prints how many episodes succeed.

This measures the tools and not a model. A solver gets only what the tools return. The gate is on, and the
site is one that agents may open. An episode succeeds if its reward, without the penalty for time, is at least
0.9: that is full marks, or for the tasks that are graded by distance, nearly so.
"""

import argparse
import importlib
import pkgutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from bench.miniwob import solvers
from bench.miniwob.episodes import Episodes
from bench.miniwob.page import SOLVERS, Page
from harness.agent import Agent
from harness.apps import INSTALLED
from harness.world import fresh_world

ENOUGH = 0.9
EPISODE_SECONDS = 120


def play(agent: Agent, episodes: Episodes, task: str, seed: int, verbose: bool) -> str | None:
    """Returns why the episode failed."""
    page = None
    try:
        page = Page(agent, episodes.prepare(task, seed))
        SOLVERS[task](page)
        reward = episodes.reward()
        if reward is not None and reward >= ENOUGH:
            return None
        why = "it did not end" if reward is None else f"reward {reward:.2f}"
    except Exception as error:
        why = f"{type(error).__name__}: {error}"[:200]
    if verbose and page:
        print(f"{task} {seed}: {why}\n{page.last_outline}\n", file=sys.stderr)
    return why


def main() -> None:
    for module in pkgutil.iter_modules(solvers.__path__):
        importlib.import_module(f"{solvers.__name__}.{module.name}")
    parser = argparse.ArgumentParser(prog="bench/measure miniwob", description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=SOLVERS, default=list(SOLVERS), metavar="TASK")
    parser.add_argument("--seeds", type=int, default=10, help="how many for each task")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--verbose", action="store_true", help="print the last outline of each failure")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)

    failures: dict[str, dict[int, str]] = {}
    with tempfile.TemporaryDirectory() as folder, fresh_world(Path(folder)) as world:
        pages = INSTALLED / "miniwob/html"
        episodes = Episodes(world.known_site("miniwob.example"), pages, EPISODE_SECONDS)
        for task in options.tasks:
            agent = world.connect()
            Page(agent, episodes.prepare("click-test", 0)).call("browser_resize", width=320, height=320)
            played = {seed: play(agent, episodes, task, seed, options.verbose) for seed in seeds}
            failures[task] = {seed: why for seed, why in played.items() if why}
            agent.close()
    report(failures, len(seeds))


def report(failures: dict[str, dict[int, str]], seeds: int) -> None:
    kinds = defaultdict(list)
    for task in failures:
        kinds[SOLVERS[task].__module__.rpartition(".")[2].title()].append(task)
    print("| Kind | Tasks | Episodes | Succeeded | Share |\n|---|--:|--:|--:|--:|")
    for kind, tasks in [*sorted(kinds.items()), ("All", list(failures))]:
        played = len(tasks) * seeds
        won = played - sum(len(failures[task]) for task in tasks)
        print(f"| {kind} | {len(tasks)} | {played} | {won} | {won / played:.1%} |")
    print()
    for task, failed in failures.items():
        for seed, why in failed.items():
            print(f"- {task}, seed {seed}: {why}")


main()
