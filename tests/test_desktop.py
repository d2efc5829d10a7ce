"""The owner's desktop: a real xterm on an X server of the test's own."""

import contextlib
import json
import os
import subprocess

import psutil
import pytest

from harness.owner import shown
from harness.waiting import until


class Desktop:
    def __init__(self, tapfirst, ending):
        self.tapfirst, self.ending, self.count = tapfirst, ending, 0
        ours, theirs = os.pipe()
        server = [
            "Xvfb",
            "-displayfd",
            str(theirs),
            "-screen",
            "0",
            "800x600x24",
            "-nolisten",
            "tcp",
            "-noreset",
        ]
        self.start(server, pass_fds=[theirs])
        os.close(theirs)
        with os.fdopen(ours) as told:
            tapfirst.environment |= {"DISPLAY": f":{int(told.readline())}", "LANG": "C.UTF-8"}

    def start(self, command, **options):
        process = subprocess.Popen(
            command, env=self.tapfirst.environment, stderr=subprocess.DEVNULL, **options
        )
        self.ending.enter_context(process)
        self.ending.callback(process.terminate)
        return process

    def xterm(self, title="Notes", program="exec cat >> $0"):
        """It lies under the pointer, and so has the keyboard. Gives the file that gets its lines."""
        self.count += 1
        typed = self.tapfirst.home / f"typed-{self.count}"
        # The terminal answers this question only once its window is up.
        script = rf"read -rsd R -p $'\e[6n'; touch $0; {program}"
        self.window = self.start(
            ["xterm", "-wf", "-T", title, "-geometry", "100x40+0+0", "-e", "bash", "-c", script, typed]
        )
        until(typed.exists, "xterm to start")
        return typed


@pytest.fixture
def desktop(tapfirst):
    with contextlib.ExitStack() as ending:
        yield Desktop(tapfirst, ending)


def test_each_use_takes_a_tap_and_no_rule_can_allow_it(desktop, agent, owner, tapfirst):
    typed = desktop.xterm()
    assert "always ask" in tapfirst.error("rule", "add", "allow", "--kind", "desktop")
    call = agent.begin("desktop_type", text="Hi <é€ж>!\n")
    card = owner.next_card()
    assert (card["kind"], card["answers"]) == ("desktop", ["once", "deny"])
    assert shown(card) == {"Window": "Notes (XTerm)", "Text": "Hi <é€ж>!⏎\n"}
    until(lambda: owner.waiting()[0]["picture"], "the window's picture")
    assert "does not offer" in tapfirst.error("answer", card["id"], "always")
    assert typed.read_text() == ""
    owner.answer(card, "once")
    agent.result(call)
    with owner.says("deny"):
        agent.call("desktop_type", text="denied\n")
    with owner.says("once", at_least=5) as cards:
        agent.call("desktop_type", text="wrong")
        agent.call("desktop_press_key", key="Control+u")
        agent.call("desktop_press_key", key="Enter")
        agent.call("desktop_press_key", key="Enter")
        picture = agent.result(agent.begin("desktop_screenshot")).pictures[0]
    assert len(cards) == 5 and picture.startswith(b"\x89PNG")
    until(lambda: typed.read_text() == "Hi <é€ж>!\n\n\n", "the lines to arrive")
    added = [tool.model_dump(exclude_none=True) for tool in agent.tools() if tool.name.startswith("desktop_")]
    assert len(added) == 4 and len(json.dumps(added, separators=(",", ":"))) < 1_000


def test_a_click_lands_on_the_spot_that_the_card_shows(desktop, agent, owner):
    typed = desktop.xterm(program=r"printf '\e[?9h\e[?1006h'; read -rsd M click; echo ${click#*<} > $0; cat")
    assert "off the screen" in agent.error("desktop_click", x=800, y=5)
    with owner.says("once") as cards:
        agent.call("desktop_click", x=5, y=5)
    assert shown(cards[0])["Click at"] == "5, 5"
    until(lambda: typed.read_text() == "0;1;1\n", "a click in the first cell")


def test_a_card_is_void_if_its_window_has_changed(desktop, agent, owner):
    first = desktop.xterm()
    call = agent.begin("desktop_type", text="one\n")
    card = owner.next_card()
    second = desktop.xterm("Bank")
    owner.answer(card, "once")
    assert "window has changed" in agent.result(call).text
    call = agent.begin("desktop_type", text="two\n")
    owner.next_card()
    desktop.window.terminate()
    assert "window has changed" in agent.result(call).text
    assert owner.waiting() == [] and first.read_text() == second.read_text() == ""


def test_the_owner_can_answer_in_a_window_on_the_same_desktop(desktop, agent, owner):
    typed = desktop.xterm()
    call = agent.begin("desktop_type", text="hello\n")
    card = owner.next_card()
    web_app = desktop.xterm("(1) Inbox \N{EN DASH} tapfirst - Chromium")
    owner.answer(card, "once")
    agent.result(call)
    until(lambda: typed.read_text() == "hello\n", "the line to arrive")
    assert web_app.read_text() == ""


def test_own_cards_and_card_numbers_are_out_of_reach(desktop, agent, owner, tapfirst):
    desktop.xterm()
    for command in ("answer c_1 once", "tokens add", "settings set web ask"):
        assert "only the owner" in agent.call("desktop_type", text=f"tapfirst {command}\n")
    assert "card number" in agent.call("desktop_type", text="4242 4242 4242 4242")
    with owner.says("once"):
        agent.call("desktop_type", text="42424242")
    assert "card number" in agent.call("desktop_type", text="42424242")
    desktop.xterm("Inbox \N{EN DASH} tapfirst — Mozilla Firefox")
    assert "own cards" in agent.call("desktop_click", x=50, y=50)
    desktop.xterm("Shell", program=f"{tapfirst.program} mcp")
    children = psutil.Process(desktop.window.pid).children
    until(lambda: any(child.name() == "tapfirst" for child in children(recursive=True)), "tapfirst to start")
    assert "own cards" in agent.call("desktop_type", text="o\n")


@pytest.mark.parametrize(
    ("variables", "advice"), [({}, "without DISPLAY"), ({"WAYLAND_DISPLAY": "none"}, "Wayland")]
)
def test_without_x11_the_tools_are_not_offered_and_say_why(world, tapfirst, variables, advice):
    tapfirst.environment |= variables
    agent = world.connect()
    assert not [tool for tool in agent.tools() if tool.name.startswith("desktop")]
    assert advice in agent.error("desktop_screenshot")
