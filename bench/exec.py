"""Times starting `true` in tapfirst's sandbox and in Codex's, and prints a Markdown table."""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from bench.table import row

FILES_A_FOLDER = 50
FOLDERS_A_PROJECT = 20
# Long enough for whatever one run left behind to finish, as between two commands of a person's or a model's.
PAUSE_SECONDS = 0.1

Command = Sequence[str | Path]


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/sandbox", description=__doc__)
    parser.add_argument("--rounds", type=int, default=50, help="timings of each command (default: 50)")
    parser.add_argument("--files", type=int, default=100_000, help="in the full home (default: 100000)")
    for set_by_the_script in ("--codex", "--tapfirst"):
        parser.add_argument(set_by_the_script, type=Path, required=True, help=argparse.SUPPRESS)
    parsed = parser.parse_args()
    if parsed.rounds < 1:
        parser.error("--rounds must be 1 or more")
    return parsed


def fill(home: Path, files: int) -> None:
    """Projects of a thousand files, each with one login to hide."""
    for number in range(files // FILES_A_FOLDER):
        project, part = divmod(number, FOLDERS_A_PROJECT)
        folder = home / f"projects/{project}/{part}"
        folder.mkdir(parents=True)
        for name in range(FILES_A_FOLDER):
            (folder / (".env" if (part, name) == (0, 0) else f"{name}.txt")).touch()


def milliseconds(command: Command, environment: Mapping[str, str], pause: float = 0) -> float:
    time.sleep(pause)
    began = time.perf_counter()
    subprocess.run(
        command, env=environment, cwd=environment["HOME"], input=b"", capture_output=True, check=True
    )
    return (time.perf_counter() - began) * 1000


def measure(chosen: argparse.Namespace, folder: Path, files: int) -> list[str]:
    (home := folder / "home").mkdir()
    fill(home, files)
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TAPFIRST_HOME": str(folder / "data")}
    tapfirst = chosen.tapfirst.resolve()
    ours: Command = [tapfirst, "exec", "--", "true"]
    theirs: Command = [chosen.codex.resolve(), "sandbox", "--", "true"]
    try:
        cold = milliseconds(ours, environment)
        milliseconds(theirs, environment)
        lines = []
        for title, pause in (("back to back", 0.0), ("with pauses", PAUSE_SECONDS)):
            we, they = (
                median(milliseconds(command, environment, pause) for _ in range(chosen.rounds))
                for command in (ours, theirs)
            )
            lines.append(row([f"{files:,} files, {title}", f"{we:.1f}", f"{they:.1f}", f"{they / we:.2f}"]))
        return [*lines, row([f"{files:,} files, first run, starting the server", f"{cold:,.0f}", "", ""])]
    finally:
        milliseconds([tapfirst, "quit"], environment)


def main() -> None:
    chosen = options()
    version = subprocess.check_output([chosen.codex, "--version"], text=True).split()[-1]
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    print(
        f"Milliseconds to run `true`, medians of {chosen.rounds}; {cores} cores, load average {load:.1f}.\n"
    )
    print(row(["Home folder", "tapfirst", f"Codex {version}", "Codex ÷ tapfirst"]))
    print(row(["---", "---:", "---:", "---:"]))
    for files in (0, chosen.files):
        # Codex does not set itself up in a home folder under /tmp.
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            print("\n".join(measure(chosen, Path(folder), files)), flush=True)


main()
