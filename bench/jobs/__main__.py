"""Whole jobs in four real apps, by one script through tapfirst and through Playwright MCP as it ships.

A job's time runs from its first call until a result shows its effect, with the browser started but its cache
empty. The app's own data must then hold that effect, exactly once. The bytes are those of every result, and
of each snapshot file that the script had to open. It thinks in no time, and searches a page only after it has
read it, since a model would not know before what to search for.

tapfirst's gate is on. Allow rules cover sending and deleting, and a scripted owner answers any card at once.
HTTPS goes through nginx. Each app is first warmed by an untimed run, and tapfirst runs after its peer, so
what earlier runs leave on a page counts against tapfirst.
"""

import importlib
import itertools
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench import processes
from bench.jobs.contenders import CONTENDERS, Ground
from bench.jobs.reader import Effort, Reader
from bench.jobs.scripts import JOBS, Job
from bench.stage import begin, show, show_headings
from harness import apps
from harness.waiting import until

SCHEMES = ["http", "https"]
WORDS = (f"Bed{number}" for number in itertools.count(101))
# The wiki has to keep the front's port, and its greeting would meet only the first run.
WIKI_SETTINGS = "$wgServer = WebRequest::detectServer(false); $wgVisualEditorShowBetaWelcome = false;\n"


@dataclass(frozen=True)
class Result:
    scheme: str
    job: str
    tool: str
    effort: Effort


def do(job: Job, page: Reader, app: apps.App, word: str) -> Effort:
    truth = importlib.import_module(f"evaluation.{app.kind}").truth
    page.effort, before, began = Effort(), Counter(truth(app)), time.perf_counter()
    wanted = job(page, word)
    page.effort.seconds = time.perf_counter() - began
    until(lambda: all((Counter(truth(app)) - before)[fact] == 1 for fact in wanted), f"{wanted} in the app")
    return page.effort


def run(ground: Ground, tool: str, app: apps.App, origin: str, verbose: bool) -> list[Result]:
    """Each of an app's jobs, in one new browser."""
    print(f"{app.kind} at {origin} through {tool}", file=sys.stderr)
    with CONTENDERS[tool](ground, Path(tempfile.mkdtemp(dir=ground.folder)), origin) as client:
        client.call("browser_tabs", action="new")
        page, word, scheme = Reader(client, origin, verbose), next(WORDS), origin.split(":")[0]
        return [
            Result(scheme, f"{app.kind.capitalize()}: {job.__doc__}", tool, do(job, page, app, word))
            for job in JOBS[app.kind]
        ]


def measure(ground: Ground, kind: str, schemes: list[str], verbose: bool) -> Iterator[Result]:
    folder = ground.folder / kind
    folder.mkdir()
    with apps.running(kind, folder) as app:
        if kind == "wiki":
            with (app.data / "LocalSettings.php").open("a") as settings:
                settings.write(WIKI_SETTINGS)
        behind = {"FRONT_FOR": app.name, "FRONT_CERTIFICATE": str(ground.certificate)}
        with apps.running("front", folder, behind) as front:
            origins = {"http": app.origin, "https": f"https://{front.name}"}
            run(ground, "tapfirst", app, origins[schemes[0]], verbose=False)
            for scheme, tool in itertools.product(schemes, CONTENDERS):
                yield from run(ground, tool, app, origins[scheme], verbose)


def compare(title: str, results: list[Result]) -> None:
    sides = [[each.effort for each in results if each.tool == tool] for tool in ("tapfirst", "playwright")]
    seconds = [sum(effort.seconds for effort in side) for side in sides]
    kb = [sum(effort.bytes_read for effort in side) / 1000 for side in sides]
    calls = " / ".join(str(sum(effort.calls for effort in side)) for side in sides)
    show(title, *seconds, seconds[1] / seconds[0], *kb, f"{kb[0] / kb[1]:.0%}", calls)


def main() -> None:
    parser = begin("jobs", __doc__)
    parser.add_argument("--apps", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--schemes", nargs="+", choices=SCHEMES, default=SCHEMES)
    parser.add_argument("--verbose", action="store_true", help="print each call's time and result")
    chosen = parser.parse_args()
    processes.adopt_daemons()
    with tempfile.TemporaryDirectory() as folder:
        ground = Ground(Path(folder))
        try:
            everything = [
                result
                for kind in chosen.apps
                for result in measure(ground, kind, chosen.schemes, chosen.verbose)
            ]
        finally:
            processes.end_descendants()
    times = ["tapfirst, s", "Playwright MCP, s", "Times as fast"]
    sizes = ["tapfirst, kB", "Playwright MCP, kB", "Share read"]
    for scheme in chosen.schemes:
        results = [result for result in everything if result.scheme == scheme]
        show_headings([f"Over {scheme.upper()}"], [*times, *sizes, "Calls"])
        for job in dict.fromkeys(result.job for result in results):
            compare(job, [result for result in results if result.job == job])
        compare("All", results)


main()
