"""Times a snapshot of unchanged files, next to restic's."""

import os
import random
from pathlib import Path
from statistics import median

from bench.stage import Stage, begin, fresh_stage, ms, show, show_headings

FILES_A_FOLDER = 25


def fill(home: Path, count: int, mean_bytes: int) -> None:
    chance = random.Random(count)
    for number in range(count):
        leaf = number // FILES_A_FOLDER
        folder = home / f"project-{leaf // 400}" / f"part-{leaf // 20 % 20}" / f"folder-{leaf % 20}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file-{number}.dat").write_bytes(chance.randbytes(int(chance.expovariate(1 / mean_bytes))))


def measure(stage: Stage, rounds: int) -> list[float]:
    """The first time and the median of the later ones: for tapfirst, then for restic."""
    home = stage.tapfirst.home
    restic = ["restic", "--repo", str(home.parent / "restic"), "--cache-dir", str(home.parent / "cache")]
    restic += ["--password-command", "echo benchmark"]

    def outside_command() -> None:
        text = agent.call("run_command", command="true", outside=True)
        while text.startswith("Still waiting"):
            text = agent.call("wait_for_approval", card="last")
        assert "exit status 0" in text, text

    stage.run(*restic, "init")
    stage.tapfirst.command("rule", "add", "allow", "--kind", "outside", "--command", "true")
    agent = stage.connect()
    pairs = [(ms(outside_command), ms(lambda: stage.run(*restic, "backup", home))) for _ in range(1 + rounds)]
    return [figure for first, *later in zip(*pairs, strict=True) for figure in (first, median(later))]


def main() -> None:
    parser = begin("snapshot", __doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[50_000, 500_000], help="sizes of the trees")
    parser.add_argument("--bytes", type=int, default=2_000, help="mean size of a file")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print("Milliseconds. tapfirst's are for a whole outside command, which takes two snapshots.")
    times = ["tapfirst, first", "tapfirst, unchanged", "restic, first", "restic, unchanged"]
    show_headings([], ["Files", *times, "One snapshot ÷ restic's", "µs a file"])
    for count in options.files:
        with fresh_stage() as stage:
            fill(stage.tapfirst.home, count, options.bytes)
            os.sync()  # Or the first to sync would wait for these files.
            figures = measure(stage, options.rounds)
            one = figures[1] / 2
            show(count, *figures, one / figures[3], 1000 * one / count)


main()
