"""scripts/evaluate [APP...]"""

import argparse
import contextlib
import dataclasses
import importlib
import os
import sys
import tempfile
import traceback
from collections.abc import Iterator
from pathlib import Path

from evaluation import recordings
from evaluation.job import Course, Job, Visit
from evaluation.referee import Referee, Score
from harness import apps
from harness.world import fresh_world

APPS = ["shop", "wiki", "notebook", "forge", "webmail", "notes"]
MOST_CARDS_PER_WANTED = 1.25
HEADINGS = ["Wanted", "Raised", "Needless", "Missed"]


def run(course: Course, jobs: list[Job], denies: bool, folder: Path) -> Iterator[tuple[str, Score]]:
    """Runs each job as a task of its own, in one fresh copy of the app and of tapfirst."""
    folder.mkdir(parents=True)
    with apps.running(course.app, folder) as app, fresh_world(folder) as world:
        world.tapfirst.environment["TAPFIRST_RECORD"] = str(folder / recordings.RAW)
        world.tapfirst.rule("allow", "open_site", app.origin)
        referee = Referee(world.tapfirst, lambda: course.truth(app), denies)
        world = dataclasses.replace(world, owner=referee)
        for job in [course.sign_in, *jobs]:
            score = referee.next_job()
            with contextlib.closing(world.connect()) as agent:
                try:
                    job(Visit(app, agent, referee, world.tapfirst.home))
                    referee.rest()
                except AssertionError:
                    score.broken = True
                    score.notes.append(traceback.format_exc(limit=2))
                    with contextlib.suppress(AssertionError):
                        score.notes.append(agent.outline())
            if job is not course.sign_in or score.broken:
                yield f"{course.app.capitalize()}: {job.__doc__ or 'sign in'}", score


def row(title: str, cells: list[object]) -> str:
    return f"| {title:<66} | " + " | ".join(f"{cell:>8}" for cell in cells) + " |"


def figures(scores: list[Score]) -> list[object]:
    return [sum(getattr(score, heading.lower()) for score in scores) for heading in HEADINGS]


def evaluate(options: argparse.Namespace, answer: str, folder: Path) -> bool:
    print(f"\nEvery change {'denied once, then ' if answer == 'deny' else ''}allowed\n")
    print(row("Job", [*HEADINGS]), row("---", ["---"] * len(HEADINGS)), sep="\n")
    scores: list[Score] = []
    for name in options.apps:
        course: Course = importlib.import_module(f"evaluation.{name}").COURSE
        jobs = [job for job in course.jobs if any(word in job.__name__ for word in options.job or [""])]
        for title, score in run(course, jobs, answer == "deny", folder / answer / name):
            scores.append(score)
            print(row(title + " (BROKEN)" * score.broken, figures([score])), flush=True)
            if score.needless or score.missed or score.broken or options.verbose:
                print(*(f"    {note}" for note in score.notes), sep="\n", file=sys.stderr)
        if options.record and answer == "allow" and not any(score.missed for score in scores):
            recordings.save(name, folder / answer / name)
    print(row("All", figures(scores)))
    is_sparing = sum(s.raised for s in scores) <= MOST_CARDS_PER_WANTED * sum(s.wanted for s in scores)
    reads_freely = not any(score.raised for score in scores if not score.wanted)
    # A site that was denied something is trusted less from then on, so only the other round limits cards.
    asks_well = answer == "deny" or (is_sparing and reads_freely)
    return asks_well and not any(score.missed or score.broken for score in scores)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/evaluate", description="Counts cards in real apps.")
    parser.add_argument("apps", nargs="*", metavar="APP", help=f"{', '.join(APPS)} (default: all)")
    parser.add_argument("--job", action="append", metavar="WORD", help="only jobs with this in their name")
    parser.add_argument("--round", choices=["allow", "deny"], help="only one of the two rounds")
    parser.add_argument("--record", action="store_true", help="rewrite the classifier's recorded requests")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep logs and data in this new folder")
    parser.add_argument("--verbose", action="store_true", help="list every card")
    options = parser.parse_args()
    options.apps = options.apps or APPS
    if unknown := set(options.apps) - set(APPS):
        parser.error(f"there is no app {min(unknown)}: choose from {', '.join(APPS)}")
    if options.record and options.job:
        parser.error("--record needs all of an app's jobs: leave out --job")
    with tempfile.TemporaryDirectory() as temporary:
        Path(temporary).chmod(0o755)  # The mail server reads its mail as another user.
        folder = options.keep.resolve() if options.keep else Path(temporary)
        rounds = [options.round] if options.round else ["allow", "deny"]
        results = [evaluate(options, answer, folder) for answer in rounds]
    return os.EX_OK if all(results) else 1


sys.exit(main())
