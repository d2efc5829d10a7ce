"""An installed tapfirst as an ordinary user meets it. scripts/check-install runs this; the suite does not."""

import os
import tempfile
from pathlib import Path

import psutil
import pytest
from anyio.from_thread import start_blocking_portal

from harness.computer import as_nobody
from harness.installation import BINARY, Installation
from harness.mcp_agent import McpAgent
from harness.owner import Owner
from test_shop import ORDER_TOTALS, prepare_order, sign_in


class Untouched(Installation):
    """No variable is set for it, and its commands start the server by themselves."""

    def __init__(self, folder):
        super().__init__(folder, {})
        self.environment = {"HOME": str(self.home), "PATH": "/usr/local/bin:/usr/bin:/bin"}
        if "TAPFIRST_CHROMIUM" in os.environ:
            self.environment["TAPFIRST_CHROMIUM"] = os.environ["TAPFIRST_CHROMIUM"]
        self.data = self.home / ".local/share/tapfirst"
        if os.geteuid() == 0:
            as_nobody(self, BINARY)

    def start(self):
        pass

    def processes(self):
        def is_its(process):
            return (process.info["environ"] or {}).get("HOME") == str(self.home)

        servers = list(filter(is_its, psutil.process_iter(["environ"])))
        return [each for server in servers for each in (server, *server.children(recursive=True))]


class OwnerAtTerminal(Owner):
    def answer(self, card, *answer):
        assert "terminal" in self._tapfirst.error("answer", card["id"], *answer)
        with self._tapfirst.terminal("answer", card["id"], *answer) as terminal:
            assert terminal.exit_status() == 0, terminal.screen


@pytest.fixture
def tapfirst():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        tapfirst = Untouched(Path(folder))
        try:
            yield tapfirst
        finally:
            tapfirst.command("quit")
        assert tapfirst.processes() == []
        assert (tapfirst.data / "server.log").read_text() == ""


def test_doctor_finds_the_browser_and_the_sandbox_working(tapfirst):
    report = tapfirst.command("doctor")
    assert "✓ browser" in report and "✓ sandbox" in report, report
    status = tapfirst.data.stat()
    assert status.st_uid != 0 and status.st_mode & 0o777 == 0o700


def test_the_demo_places_its_order_after_a_yes(tapfirst):
    with tapfirst.terminal("demo") as terminal:
        terminal.wait_for("Allow once")
        terminal.wait_for("Your answer")
        terminal.press("o\n")
        terminal.wait_for("The practice shop received:")
        assert terminal.exit_status() == 0, terminal.screen


def test_an_order_in_a_real_shop_waits_for_the_yes(tapfirst, shop):
    owner = OwnerAtTerminal(tapfirst)
    with start_blocking_portal() as portal:
        agent = McpAgent(portal, tapfirst, owner)
        try:
            sign_in(agent, owner, shop)
            ordering = agent.begin("browser_click", target=prepare_order(agent, shop))
            card = owner.next_card()
            assert (card["kind"], shop.values(ORDER_TOTALS)) == ("purchase", [])
            assert_chromium_keeps_its_own_sandbox(tapfirst)
            owner.answer(card, "once")
            reply = agent.result(ordering).text
        finally:
            agent.close()
    assert shop.values(ORDER_TOTALS) == [39.95]
    assert shop.values("select number from order_order")[0] in reply


def assert_chromium_keeps_its_own_sandbox(tapfirst):
    def status(process):
        return Path(f"/proc/{process.pid}/status").read_text()

    renderers = [each for each in tapfirst.processes() if "--type=renderer" in " ".join(each.cmdline())]
    assert renderers
    for renderer in renderers:
        assert "--no-sandbox" not in " ".join(renderer.cmdline())
        # It has a process id in a namespace of its own too.
        assert any(
            line.startswith("NSpid") and len(line.split()) > 2 for line in status(renderer).splitlines()
        )
