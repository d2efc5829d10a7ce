"""Times tapfirst and its peers on the same pages in the same Chromium, and prints a Markdown table."""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import chart, pages, processes, steps, table
from bench.tools import TOOLS, Setup, quiet_chromium


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="timings of each step (default: 7)")
    parser.add_argument("--only", nargs="+", choices=TOOLS, default=list(TOOLS), help="the tools to time")
    groups = [group.name.lower() for group in steps.Group]
    parser.add_argument("--steps", nargs="+", choices=groups, default=groups, help="the steps to time")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the plain steps, as SVG")
    for set_by_the_script in ("--peers", "--tapfirst", "--chromium"):
        parser.add_argument(set_by_the_script, type=Path, required=True, help=argparse.SUPPRESS)
    parsed = parser.parse_args()
    if parsed.rounds < 1:
        parser.error("--rounds must be 1 or more")
    return parsed


def machine(chromium: Path) -> str:
    browser = subprocess.check_output([chromium, "--version"], text=True, stderr=subprocess.DEVNULL)
    node = subprocess.check_output(["node", "--version"], text=True).strip()
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [os.uname().machine]
    cores = len(os.sched_getaffinity(0))
    return f"{re.split(r' built |$', browser)[0].strip()}, Node {node}, {cores} cores of {names[0]}"


def main() -> None:
    chosen = options()
    processes.adopt_daemons()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the tools are ended too.
    load = os.getloadavg()[0]
    with tempfile.TemporaryDirectory() as folder:
        chromium = quiet_chromium(chosen.chromium, Path(folder))
        origin = pages.serve(chosen.peers / "pages")
        setup = Setup(chosen.peers.resolve(), chosen.tapfirst.resolve(), chromium, origin)
        everyone, groups = [], [steps.Group[name.upper()] for name in chosen.steps]
        for name in chosen.only:
            print(f"Timing {name}", file=sys.stderr)
            everyone.append(steps.measure(TOOLS[name], setup, chosen.rounds, groups))
    print(f"Milliseconds until an observation shows the effect, medians of {chosen.rounds}.")
    print(f"{machine(chosen.chromium)}; load average {load:.1f} at the start.\n")
    print("\n".join(table.markdown(everyone)))
    if chosen.chart:
        chosen.chart.write_text("\n".join(chart.svg(everyone)) + "\n")


main()
