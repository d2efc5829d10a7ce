"""What the proxy adds to a page of 100 resources, and the server's memory during a large download.

    bench/measure proxy

TAPFIRST_BIN and TAPFIRST_CHROMIUM name the programs. It needs Node and openssl.

The page times itself, from the start of its navigation to its load event, with nothing cached. Three browsers
take turns: tapfirst as it ships; tapfirst with a Chromium that is told to go round the proxy, so that only
labelling and watching requests remain; and the same Chromium, with the same switches, on its own.
The site answers at once, where only processor time counts, or after 20 ms, as a near one would.
"""

import argparse
import contextlib
import os
import random
import select
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from bench import processes
from bench.devtools import BareChromium
from bench.table import row
from bench.tools import Setup, Tapfirst

ROOT = Path(__file__).parent.parent
DELAYS_MS = [0, 20]
DOWNLOAD_SECONDS = 300
DIRECT = [
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--ignore-certificate-errors",
]


class Site:
    def __init__(self, folder: Path) -> None:
        key, self.certificate = folder / "key.pem", folder / "certificate.pem"
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench"
        names = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
        subprocess.run(
            [*request.split(), *names, "-keyout", key, "-out", self.certificate],
            check=True,
            capture_output=True,
        )
        self.said, says = os.pipe()
        subprocess.Popen(["node", ROOT / "bench/resources.mjs", key, self.certificate], stdout=says)
        plain, secure = self.line().split()
        self.origins = {
            "HTTP/1.1": f"http://127.0.0.1:{plain}",
            "HTTPS, HTTP/2": f"https://127.0.0.1:{secure}",
        }

    def line(self) -> str:
        if not select.select([self.said], [], [], 60)[0]:
            raise RuntimeError("the page never loaded")
        return os.read(self.said, 100).decode()


def direct_chromium(chromium: Path, folder: Path) -> Path:
    """It also writes down its switches, for the Chromium that runs on its own."""
    program = folder / "direct"
    program.write_text(
        f"#!/bin/sh\nprintf '%s\\n' \"$@\" {shlex.join(DIRECT)} > {shlex.quote(str(folder / 'switches'))}\n"
        f'exec {shlex.quote(str(chromium))} "$@" {shlex.join(DIRECT)}\n'
    )
    program.chmod(0o755)
    return program


@contextlib.contextmanager
def running(binary: Path, chromium: Path, site: Site, home: Path) -> Iterator[Tapfirst]:
    home.mkdir()
    first, second = site.origins.values()
    tool = Tapfirst(Setup(home, binary, chromium, first), home)
    tool.environment["SSL_CERT_FILE"] = str(site.certificate)
    tool.run(binary, "rule", "add", "allow", "--kind", "open_site", "--site", second)
    tool.start()
    tool.navigate(f"{first}/start")
    yield tool
    tool.stop()


def page_rows(site: Site, browsers: list[Callable[[str], object]], rounds: int) -> Iterator[str]:
    yield row(
        [
            "Site",
            "Answers after",
            "Chromium alone",
            "tapfirst without its proxy",
            "tapfirst",
            "The proxy adds",
            "All of tapfirst adds",
        ]
    )
    yield row(["---", *["---:"] * 6])
    for protocol, origin in site.origins.items():
        for delay in DELAYS_MS:
            times: list[list[float]] = [[] for _ in browsers]
            for turn in range(rounds + 1):
                for samples, navigate in random.sample(list(zip(times, browsers, strict=True)), len(times)):
                    navigate(f"{origin}/?delay={delay}&turn={turn}")
                    samples.append(float(site.line()))
                    time.sleep(0.15)  # The browser finishes drawing, and falls idle.
            alone, direct, whole = (median(samples[1:]) for samples in times)
            added = (f"{whole / base - 1:.0%}" for base in (direct, alone))
            yield row([protocol, f"{delay} ms", *(f"{ms:.0f}" for ms in (alone, direct, whole)), *added])


def download_rows(site: Site, tool: Tapfirst, megabytes: int) -> Iterator[str]:
    def resident_mb() -> float:
        return next(process.resident_mb for process in processes.running() if "serve" in process.arguments)

    yield row(["Site", "Download, MB", "Seconds", "Server's memory before, MB", "At most, MB"])
    yield row(["---", *["---:"] * 4])
    for protocol, origin in site.origins.items():
        for size in (megabytes // 10, megabytes):
            before = most = resident_mb()
            began = time.perf_counter()
            with ThreadPoolExecutor() as pool:
                call = pool.submit(tool.navigate, f"{origin}/large.bin?megabytes={size}")
                while not (saved := next(tool.home.glob("**/large.bin"), None)):
                    if time.perf_counter() - began > DOWNLOAD_SECONDS:
                        raise RuntimeError(f"the download never arrived: {call.result()}")
                    most = max(most, resident_mb())
                    time.sleep(0.1)
                seconds = time.perf_counter() - began
            if saved.stat().st_size != size * 10**6:
                raise RuntimeError(f"{saved.stat().st_size} bytes arrived of {size} MB")
            saved.unlink()
            yield row([protocol, f"{size:,}", f"{seconds:.1f}", f"{before:.0f}", f"{most:.0f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=15, help="loads of each page (default: 15)")
    parser.add_argument("--megabytes", type=int, default=1000, help="the download's size (default: 1000)")
    chosen = parser.parse_args()
    binary = Path(os.environ.get("TAPFIRST_BIN", ROOT / "target/release/tapfirst")).resolve()
    chromium = Path(
        shutil.which(os.environ.get("TAPFIRST_CHROMIUM", "chromium")) or sys.exit("Chromium is missing")
    )
    processes.adopt_daemons()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory(prefix="bench") as name, contextlib.ExitStack() as stack:
        stack.callback(processes.end_descendants)
        folder = Path(name)
        site = Site(folder)
        whole = stack.enter_context(running(binary, chromium, site, folder / "whole"))
        with running(binary, direct_chromium(chromium, folder), site, folder / "labels") as direct:
            given = (folder / "switches").read_text().splitlines()
            alone = BareChromium(
                chromium, folder / "alone", [switch for switch in given if switch.startswith("--")]
            )
            print(f"Milliseconds until the page of 100 resources has loaded, medians of {chosen.rounds}.\n")
            print(
                *page_rows(site, [alone.navigate, direct.navigate, whole.navigate], chosen.rounds),
                sep="\n",
                flush=True,
            )
        print("", *download_rows(site, whole, chosen.megabytes), sep="\n")


main()
