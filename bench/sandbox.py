"""Times starting `true` in tapfirst's sandbox and in Codex's."""

import argparse
import subprocess
import time
from pathlib import Path
from statistics import median

from bench.stage import Stage, Work, begin, fresh_stage, ms, show, show_headings

FILES_A_FOLDER = 50
FOLDERS_A_PROJECT = 20
# Long enough for whatever one run left behind to finish, as between two commands of a person's or a model's.
PAUSE_SECONDS = 0.1


def fill(home: Path, files: int) -> None:
    """Projects of a thousand files, each with one login to hide."""
    for number in range(files // FILES_A_FOLDER):
        project, part = divmod(number, FOLDERS_A_PROJECT)
        folder = home / f"projects/{project}/{part}"
        folder.mkdir(parents=True)
        for name in range(FILES_A_FOLDER):
            (folder / (".env" if (part, name) == (0, 0) else f"{name}.txt")).touch()


def ms_after(pause: float, work: Work) -> float:
    time.sleep(pause)
    return ms(work)


def measure(stage: Stage, options: argparse.Namespace, files: int) -> None:
    def theirs() -> None:
        stage.run(options.codex, "sandbox", "--", "true")

    fill(stage.tapfirst.home, files)
    ours = stage.cli("exec", "--", "true")
    show(f"{files:,} files, the server's first command", ms(ours), "", "")
    theirs()
    for title, pause in (("back to back", 0.0), ("with pauses", PAUSE_SECONDS)):
        we, they = (median(ms_after(pause, work) for _ in range(options.rounds)) for work in (ours, theirs))
        show(f"{files:,} files, {title}", we, they, they / we)


def main() -> None:
    parser = begin("sandbox", __doc__)
    parser.add_argument("--rounds", type=int, default=50, help="timings of each command (default: 50)")
    parser.add_argument("--files", type=int, default=100_000, help="in the full home (default: 100000)")
    parser.add_argument("--codex", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    version = subprocess.check_output([options.codex, "--version"], text=True).split()[-1]
    print(f"Milliseconds to run `true`, medians of {options.rounds}.")
    show_headings(["Home folder"], ["tapfirst", f"Codex {version}", "Codex ÷ tapfirst"])
    for files in (0, options.files):
        with fresh_stage() as stage:
            measure(stage, options, files)


main()
