"""Times commands outside any sandbox, under `tapfirst guard`, and under sandbox-runtime and nono.

Each may write the project and its caches, and reach the npm registry and the model. The projects are a
made-up repository of many files and a clone of this one. The tools take turns, and the first run of each is
not timed. A command's time is from starting the tool until it exits. Before each, the disk is synced and
tapfirst's server is idle.

The model is a scripted HTTPS server on loopback that answers at once. tapfirst puts a saved key into each
call, searches it for a saved password and meters it under a monthly limit. The peers pass its bytes on.
"""

import argparse
import contextlib
import json
import os
import shutil
import ssl
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import psutil

from bench.stage import Stage, begin, fresh_stage, ms, show, show_headings

ROOT = Path(__file__).parent.parent
ENDS = ROOT / "bench/model_call.mjs"
FILES_A_FOLDER = 50
CALLS = 30
PARTS = ["start", "model", "npm", "build"]
OUTSIDE = "Outside"
# What this machine needs to reach a registry.
NETWORK = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")
ONLINE = {name: value for name, value in os.environ.items() if name.upper() in NETWORK}
NPM_CI = ["npm", "ci", "--no-audit", "--no-fund", "--no-update-notifier"]
CRATE = ["--locked", "--package", "tapfirst-desktop"]


@dataclass
class Tool:
    title: str
    prefix: list[str]
    environment: dict[str, str]

    def run(self, folder: Path, *command: str, **variables: str) -> str:
        result = subprocess.run(
            [*self.prefix, *command],
            cwd=folder,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if result.returncode:
            raise ChildProcessError(f"{self.title}: {' '.join(command)}: {result.stderr[-2000:]}")
        return result.stdout


class Race:
    def __init__(self, stage: Stage, options: argparse.Namespace) -> None:
        self.stage, self.options, self.home = stage, options, stage.tapfirst.home
        self.authority, self.clone = self.home / "authority.crt", self.home / "clone"
        subprocess.run(["git", "clone", "-q", "--no-hardlinks", ROOT, self.clone], check=True)
        self.model = self.serve_model()
        self.tools = self.set_up_tools()
        self.start_server()

    def serve_model(self) -> str:
        shutil.copy(self.stage.world.web.environment["SSL_CERT_FILE"], self.authority)
        pem = self.home.parent / "model.pem"
        self.stage.world.web.certificate_for("localhost").private_key_and_cert_chain_pem.write_to_path(pem)
        server = subprocess.Popen(["node", ENDS, "serve", pem], stdout=subprocess.PIPE, text=True)
        self.stage.ending.callback(server.wait)
        self.stage.ending.callback(server.kill)
        assert server.stdout
        return f"https://localhost:{int(server.stdout.readline())}"

    def set_up_tools(self) -> list[Tool]:
        home, environment, options = self.home, self.stage.tapfirst.environment, self.options
        for name in [name for name in environment if name.upper() in NETWORK]:
            del environment[name]
        rustup = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
        environment |= {"RUSTUP_HOME": rustup, "NONO_NO_UPDATE_CHECK": "1"}
        registry = subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip()
        (home / ".npmrc").write_text(f"registry={registry}\n")
        caches = [home / ".npm", home / ".cargo"]
        for cache in caches:
            cache.mkdir()
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(Path.home() / ".cargo/config.toml", home / ".cargo")

        def version(program: str) -> str:
            return subprocess.check_output([program, "--version"], env=environment, text=True).split()[-1]

        def each(option: str, values: list[str]) -> list[str]:
            return [word for value in values for word in (option, value)]

        hosts, written = [str(urlsplit(registry).hostname), "localhost"], [*map(str, caches), "/tmp"]
        guard = [str(self.stage.tapfirst.program), "guard", "--model", "anthropic", "--base-url", self.model]
        files = {"denyRead": [], "allowWrite": [".", *written], "denyWrite": []}
        policy = {"network": {"allowedDomains": hosts, "deniedDomains": []}, "filesystem": files}
        (settings := home / "srt.json").write_text(json.dumps(policy))
        prefixes = {
            OUTSIDE: [],
            "tapfirst": [*guard, "--"],
            f"sandbox-runtime {version(options.srt)}": [options.srt, "--settings", str(settings), "--"],
        }
        if nono := options.nono:
            programs = [rustup, str(Path(str(shutil.which("cargo"))).parent)]
            rights = [*each("--allow", written), *each("--read", programs), *each("--allow-domain", hosts)]
            rights += ["--read-file", str(self.authority)]
            prefixes[f"nono {version(nono)}"] = [nono, "run", "-s", "--allow-cwd", *rights, "--"]
        return [Tool(title, prefix, dict(environment)) for title, prefix in prefixes.items()]

    def start_server(self) -> None:
        tapfirst, trusted = self.stage.tapfirst, self.home.parent / "trusted.crt"
        usual = ssl.get_default_verify_paths().cafile
        trusted.write_text("\n".join(Path(file).read_text() for file in [usual, str(self.authority)] if file))
        tapfirst.environment |= ONLINE | {"SSL_CERT_FILE": str(trusted)}
        key = "sk-ant-api03-" + "k3y" * 32
        tapfirst.attempt("key", "add", "anthropic", "--base-url", self.model, piped=key).check_returncode()
        tapfirst.attempt(
            "secret", "add", "bank", "--site", "bank.example", piped="a password"
        ).check_returncode()
        tapfirst.set("monthly-limit", "100")

    def calm_down(self) -> None:
        """So that no tool is timed with what another has left to do."""
        server, before = psutil.Process(self.stage.tapfirst.pid), None
        while before != (before := server.cpu_times()):
            os.sync()
            time.sleep(0.03)

    def compare(
        self,
        titles: Sequence[str],
        timing: Callable[[Tool], Sequence[float]],
        rounds: int,
        by_difference: bool = False,
    ) -> None:
        """A row for each of `timing`'s figures. A peer that fails gets none, and its error is printed."""
        samples: dict[str, list[Sequence[float]]] = {tool.title: [] for tool in self.tools}
        for _ in range(rounds + 1):
            for tool in [tool for tool in self.tools if tool.title in samples]:
                try:
                    samples[tool.title].append(timing(tool))
                except ChildProcessError as error:
                    if tool in self.tools[:2]:
                        raise
                    print(error, file=sys.stderr)
                    del samples[tool.title]

        def cell(name: str, row: int) -> str:
            if name not in samples:
                return "failed"
            took, outside = (median(run[row] for run in samples[it][1:]) for it in (name, OUTSIDE))
            figure = f"{took:,.{0 if took >= 100 else 1}f}"
            beside = f"{took - outside:+,.1f}" if by_difference else f"{took / outside:.2f} times"
            return figure if name == OUTSIDE else f"{figure} ({beside})"

        for row, title in enumerate(titles):
            show(title, *(cell(tool.title, row) for tool in self.tools))

    def time_start(self) -> None:
        large = large_repository(self.home / "large", self.options.files)

        def timing(tool: Tool) -> list[float]:
            self.calm_down()
            return [ms(lambda: tool.run(large, "true"))]

        title = f"`true` in a repository of {self.options.files:,} files"
        self.compare([title], timing, 5 * self.options.rounds, by_difference=True)

    def time_model_calls(self, kilobytes: int) -> None:
        shutil.copy(ENDS, self.clone)
        client = ["node", ENDS.name, "call", f"{self.model}/v1/messages", f"{kilobytes}000", str(CALLS)]

        def timing(tool: Tool) -> list[float]:
            self.calm_down()
            printed = tool.run(self.clone, *client, NODE_EXTRA_CA_CERTS=str(self.authority))
            first, *later = map(float, printed.split())
            return [median(later), first]

        titles = [f"First byte of a model call of {kilobytes} kB", "The same, with connecting"]
        self.compare(titles, timing, self.options.rounds, by_difference=True)

    def time_command(self, title: str, removed: str | None, *command: str) -> None:
        def timing(tool: Tool) -> list[float]:
            if removed:
                shutil.rmtree(self.clone / removed, ignore_errors=True)
            self.calm_down()
            return [ms(lambda: tool.run(self.clone, *command, **ONLINE))]

        self.compare([title], timing, self.options.rounds)

    def time_npm(self) -> None:
        cold = f'cache=$(mktemp -d -p /tmp); {" ".join(NPM_CI)} --cache "$cache" && rm -r "$cache"'
        self.time_command("`npm ci` with no cache", "node_modules", "sh", "-c", cold)
        self.time_command("`npm ci` from its cache", "node_modules", *NPM_CI, "--prefer-offline")
        self.time_command("The same, over the last install", None, *NPM_CI, "--prefer-offline")

    def time_build(self) -> None:
        for tool in self.tools[:2]:
            tool.run(self.clone, "cargo", "tree", *CRATE, **ONLINE)  # This downloads what the build needs.
        title = "`cargo build` of one crate and all that it needs"
        self.time_command(title, "target", "cargo", "build", *CRATE, "--offline")


def large_repository(folder: Path, files: int) -> Path:
    for number in range(files // FILES_A_FOLDER):
        (part := folder / f"src/{number // 20}/{number % 20}").mkdir(parents=True)
        for name in range(FILES_A_FOLDER):
            (part / f"{name}.txt").write_text(str(name))
    who = "-c user.name=a -c user.email=a@b.example -c gc.auto=0"
    subprocess.run(
        f"git init -q && git add . && git {who} commit -qm one", shell=True, cwd=folder, check=True
    )
    return folder


def main() -> None:
    parser = begin("guard", __doc__)
    parser.add_argument("--rounds", type=int, default=5, help="timings of each command (default: 5)")
    parser.add_argument("--files", type=int, default=50_000, help="in the large repository (default: 50000)")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to time")
    parser.add_argument("--srt", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--nono", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rounds < 1 or options.files < FILES_A_FOLDER:
        parser.error(f"--rounds must be 1 or more, and --files {FILES_A_FOLDER} or more")
    with fresh_stage() as stage:
        race = Race(stage, options)
        print(f"Milliseconds, medians of {options.rounds}, or of five times as many for `true`.")
        show_headings([""], [tool.title for tool in race.tools])
        if "start" in options.only:
            race.time_start()
        if "model" in options.only:
            race.time_model_calls(10)
            race.time_model_calls(500)
        if "npm" in options.only:
            race.time_npm()
        if "build" in options.only:
            race.time_build()


if __name__ == "__main__":
    main()
