"""A Chromium with nothing in between, driven over its pipe."""

import json
import socket
import subprocess
from pathlib import Path
from typing import Any


class BareChromium:
    def __init__(self, program: Path, profile: Path, flags: list[str]) -> None:
        self.pipe, theirs = socket.socketpair()
        self.pipe.settimeout(60)
        with theirs:
            command = [str(program), *flags, f"--user-data-dir={profile}", "about:blank"]
            subprocess.Popen(
                ["sh", "-c", 'exec "$@" 3<&0 4<&0 </dev/null >/dev/null 2>&1', "sh", *command],
                stdin=theirs.fileno(),
            )
        self.unread, self.last_id = b"", 0
        self.session: dict[str, str] = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", targetId=tab["targetId"], flatten=True)

    def call(self, method: str, **params: Any) -> Any:
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.pipe.sendall(json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.last_id:
            pass
        return message["result"]

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            if not (more := self.pipe.recv(1 << 20)):
                raise RuntimeError("Chromium ended")
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def navigate(self, url: str) -> None:
        self.call("Page.navigate", url=url)
