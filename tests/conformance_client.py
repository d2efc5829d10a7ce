"""What the conformance suite runs as its client: an owner who connects the suite's server, and an agent."""

import contextlib
import json
import os
import re
import sys
import tempfile
from pathlib import Path

from harness.bare_client import BareClient
from harness.connected import visit
from harness.installation import Installation
from harness.waiting import until

# An owner gives up after this many sign-ins that do not help.
SIGN_INS = 3


def sign_in(tapfirst: Installation) -> None:
    with tapfirst.terminal("app", "sign-in", "suite") as terminal:
        said = until(lambda: re.search(r"(http\S+state=\S+)\s|cannot connect", terminal.screen), "a page")
        if said[1]:
            with contextlib.suppress(OSError):
                visit(said[1])
        terminal.exit_status()
        print(terminal.screen)


def use_tools(tapfirst: Installation, tools: list[str]) -> None:
    tapfirst.command("app", "set", "suite", "allow", *tools)
    with contextlib.closing(BareClient(tapfirst)) as client:
        info = {"name": "conformance", "version": "1"}
        client.ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info})
        client.send({"method": "notifications/initialized"})
        for name in tools:
            print(client.ask("tools/call", {"name": name, "arguments": {"a": 2, "b": 3}}))


def connect(tapfirst: Installation, url: str) -> None:
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    client = [
        f"--client-{part}={context[f'client_{part}']}"
        for part in ("id", "secret")
        if f"client_{part}" in context
    ]
    tapfirst.command("app", "add", "suite", "--url", url, *client)
    app = tapfirst.json("app", "list", "suite")
    for _ in range(SIGN_INS):
        if app["sign_in"] == "needed":
            sign_in(tapfirst)
        if tools := [tool["name"] for tool in tapfirst.json("app", "list", "suite")["tools"]]:
            use_tools(tapfirst, tools)
        app = tapfirst.json("app", "list", "suite")
        if app["sign_in"] != "needed":
            break


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(Path(folder), {})
        try:
            connect(installation, sys.argv[1])
        finally:
            installation.quit()
