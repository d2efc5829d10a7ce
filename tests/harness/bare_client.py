"""An MCP client that only passes messages, for tests of the protocol itself."""

import json
import subprocess
from collections.abc import Callable
from typing import Any

from harness.installation import BINARY, Installation


class BareClient:
    def __init__(self, tapfirst: Installation) -> None:
        tapfirst.start()
        self._received: list[Any] = []
        self._last_id = 0
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            [BINARY, "mcp"], env=tapfirst.environment, stdin=pipe, stdout=pipe, text=True
        )

    def send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._process.stdin, flush=True)

    def ask(self, method: str, params: dict[str, Any]) -> Any:
        self._last_id += 1
        self.send({"id": self._last_id, "method": method, "params": params})
        reply = self._first(lambda message: message.get("id") == self._last_id)
        assert "result" in reply, reply
        return reply["result"]

    def wait_for(self, notification: str) -> None:
        self._first(lambda message: message.get("method") == notification)

    def close(self) -> None:
        self._process.communicate()

    def _first(self, fits: Callable[[Any], bool]) -> Any:
        assert self._process.stdout
        while not any(map(fits, self._received)):
            self._received.append(json.loads(self._process.stdout.readline()))
        return next(filter(fits, self._received))
