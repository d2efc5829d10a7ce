"""Each tool, driven through its own interface in the quickest way that it offers."""

import json
import os
import platform
import re
import shlex
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

# Every tool gets these, so that no browser is busy calling home while it is timed.
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


def quiet_chromium(chromium: Path, folder: Path, *flags: str) -> Path:
    """Writes a program into the folder that starts Chromium with those flags and these."""
    program = folder / "chromium"
    program.write_text(f'#!/bin/sh\nexec {shlex.join([str(chromium), *CHROMIUM_FLAGS, *flags])} "$@"\n')
    program.chmod(0o755)
    return program


@dataclass(frozen=True)
class Setup:
    peers: Path
    tapfirst: Path
    chromium: Path
    origin: str


class Tool(ABC):
    """`navigate`, `click`, `observe` and `search` return the text that a model would read."""

    title: ClassVar[str]

    def __init__(self, setup: Setup, home: Path) -> None:
        self.setup = setup
        self.home = home
        self.environment = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.environ["PATH"]}

    @abstractmethod
    def version(self) -> str: ...
    @abstractmethod
    def start(self) -> None: ...
    @abstractmethod
    def stop(self) -> None: ...
    @abstractmethod
    def observe(self) -> str: ...
    @abstractmethod
    def navigate(self, url: str) -> str: ...
    @abstractmethod
    def click(self, ref: str) -> str: ...
    @abstractmethod
    def fill(self, values: dict[str, str]) -> None: ...

    def search(self, text: str) -> str:
        """Looks for text that the last observation did not show."""
        return self.observe()

    def run(self, *command: str | Path) -> str:
        return subprocess.check_output(command, env=self.environment, cwd=self.home, text=True)

    def npm_version(self, package: str) -> str:
        manifest = self.setup.peers / "node_modules" / package / "package.json"
        return str(json.loads(manifest.read_text())["version"])


class McpClient(ABC):
    """A bare MCP client on stdio, which adds next to nothing to the timings."""

    title: ClassVar[str]
    home: Path
    environment: dict[str, str]

    @abstractmethod
    def command(self) -> list[str | Path]: ...

    def start(self) -> None:
        self.last_id = 0
        self.server = subprocess.Popen(
            self.command(),
            env=self.environment,
            cwd=self.home,
            text=True,
            bufsize=1,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        client = {"name": "benchmark", "version": "1"}
        self.request(
            "initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        )
        self.send({"method": "notifications/initialized"})

    def stop(self) -> None:
        self.server.communicate(timeout=30)

    def send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.server.stdin)

    def request(self, method: str, params: dict[str, Any]) -> Any:
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        for reply in map(json.loads, self.server.stdout or ()):
            if reply.get("id") == self.last_id and "method" not in reply:
                if "error" in reply or reply["result"].get("isError"):
                    raise RuntimeError(f"{self.title} failed: {str(reply)[:500]}")
                return reply["result"]
        raise RuntimeError(f"{self.title} ended before it replied to {method}")

    def call(self, tool: str, /, **arguments: Any) -> str:
        content = self.request("tools/call", {"name": tool, "arguments": arguments})["content"]
        return "\n".join(part.get("text", "") for part in content)

    def tool_list_bytes(self) -> int:
        pages = [self.request("tools/list", {})]
        while cursor := pages[-1].get("nextCursor"):
            pages.append(self.request("tools/list", {"cursor": cursor}))
        return len(json.dumps([tool for page in pages for tool in page["tools"]], separators=(",", ":")))


class McpTool(McpClient, Tool):
    """A browser tool that is an MCP server."""


class PlaywrightNames(McpTool):
    """Playwright MCP's tools, whose names and arguments tapfirst shares."""

    def outline(self, reply: str) -> str:
        return reply

    def observe(self) -> str:
        return self.call("browser_snapshot")

    def navigate(self, url: str) -> str:
        return self.outline(self.call("browser_navigate", url=url))

    def click(self, ref: str) -> str:
        return self.outline(self.call("browser_click", target=ref))

    def fill(self, values: dict[str, str]) -> None:
        fields = [{"target": ref, "name": ref, "type": "textbox", "value": v} for ref, v in values.items()]
        self.call("browser_fill_form", fields=fields)


class Tapfirst(PlaywrightNames):
    """The gate is on. An Allow rule answers for the owner, so each post still takes a permit."""

    title = "tapfirst"

    def __init__(self, setup: Setup, home: Path) -> None:
        super().__init__(setup, home)
        self.environment |= {
            "TAPFIRST_HOME": str(home / "data"),
            "TAPFIRST_CHROMIUM": str(setup.chromium),
            "TAPFIRST_ALLOW_SCRIPTS": "1",
        }
        for kind in ("open_site", "send"):
            self.run(setup.tapfirst, "rule", "add", "allow", "--kind", kind, "--site", setup.origin)
        self.run(setup.tapfirst, "quit")  # So that a cold start includes the server's.

    def version(self) -> str:
        return self.run(self.setup.tapfirst, "--version").split()[-1]

    def command(self) -> list[str | Path]:
        return [self.setup.tapfirst, "mcp"]

    def search(self, text: str) -> str:
        return self.call("browser_find", text=text)

    def stop(self) -> None:
        super().stop()
        self.run(self.setup.tapfirst, "quit")


class Playwright(PlaywrightNames):
    title = "Playwright MCP"

    def version(self) -> str:
        return self.npm_version("@playwright/mcp")

    def command(self) -> list[str | Path]:
        script = self.setup.peers / "node_modules/@playwright/mcp/cli.js"
        return ["node", script, "--headless", "--isolated", "--executable-path", self.setup.chromium]

    def outline(self, reply: str) -> str:
        """An action writes its snapshot to a file. Reading that is quicker than asking for another."""
        file: str = re.findall(r"\]\((\S+\.yml)\)", reply)[0]
        return (self.home / file).read_text()


class PlaywrightUnsettled(Playwright):
    title = "Playwright MCP, `--timeout-settle 0`"

    def command(self) -> list[str | Path]:
        return [*super().command(), "--timeout-settle", "0"]


class AgentBrowser(Tool):
    def __init__(self, setup: Setup, home: Path) -> None:
        super().__init__(setup, home)
        self.environment["AGENT_BROWSER_EXECUTABLE_PATH"] = str(setup.chromium)
        machine = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
        self.binary = setup.peers / f"node_modules/agent-browser/bin/agent-browser-linux-{machine}"

    @abstractmethod
    def do(self, verb: str, **arguments: str | bool) -> str: ...

    def version(self) -> str:
        return self.npm_version("agent-browser")

    def observe(self) -> str:
        """Its default over MCP, interactive elements only, would leave out the page's text."""
        return self.do("snapshot", interactive=False)

    def navigate(self, url: str) -> str:
        self.do("open", url=url)
        return self.observe()

    def click(self, ref: str) -> str:
        self.do("click", selector=f"@{ref}")
        return self.observe()

    def fill(self, values: dict[str, str]) -> None:
        for ref, value in values.items():
            self.do("fill", selector=f"@{ref}", text=value)


class AgentBrowserMcp(AgentBrowser, McpTool):
    title = "agent-browser MCP"

    def command(self) -> list[str | Path]:
        return [self.binary, "mcp"]

    def do(self, verb: str, **arguments: str | bool) -> str:
        return self.call(f"agent_browser_{verb}", **arguments)

    def stop(self) -> None:
        self.do("close")
        super().stop()


class AgentBrowserCli(AgentBrowser):
    title = "agent-browser CLI"

    def do(self, verb: str, **arguments: str | bool) -> str:
        return self.run(self.binary, verb, *(word for word in arguments.values() if isinstance(word, str)))

    def start(self) -> None:
        """The first command starts its daemon."""

    def stop(self) -> None:
        self.do("close")


TOOLS: dict[str, type[Tool]] = {
    "tapfirst": Tapfirst,
    "playwright": Playwright,
    "playwright-unsettled": PlaywrightUnsettled,
    "agent-browser-mcp": AgentBrowserMcp,
    "agent-browser-cli": AgentBrowserCli,
}
