"""The practice shop and the sites that it leans on."""

import contextlib
import json
import subprocess
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from harness.installation import BINARY, Installation

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class Practice:
    shop: str
    sites: list[str]
    """The shop, consent service, analytics, payment provider, bank and sign-in service."""
    model: str
    goal: str

    def make_known(self, tapfirst: Installation) -> None:
        for site in self.sites:
            tapfirst.rule("allow", "open_site", site)

    def get(self, path: str) -> bytes:
        with DIRECT.open(self.shop + path) as response:
            return bytes(response.read())

    def received(self, what: str) -> Any:
        return json.loads(self.get("received.json"))[what]


@contextlib.contextmanager
def running() -> Iterator[Practice]:
    program = BINARY.parent / "examples/practice"
    assert program.exists(), f"{program} is missing: run cargo build --workspace --bins --examples"
    with subprocess.Popen([program], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield Practice(**json.loads(server.stdout.readline()))
        finally:
            server.kill()
