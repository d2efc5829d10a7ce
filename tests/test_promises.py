"""Promises in docs/threat-model.md that cut across the other files' topics."""

import asyncio
import json
import re
from pathlib import Path

import pytest

from harness.connected import ScriptedApp, tool
from harness.pages import message_form
from harness.scripted_model import ScriptedModel

DOCS = Path(__file__).parents[1] / "docs"
PASSWORD = "plum-canary-4471"


@pytest.fixture
def notes(tapfirst):
    return ScriptedApp(tapfirst, "notes", [tool("list_notes", "Lists notes.", reads=True), tool("send_note")])


def test_every_test_that_the_threat_model_names_exists():
    links = re.findall(r"\[([^]]+)\]\((\.\./[^)]+\.(?:py|rs|ts))\)", (DOCS / "threat-model.md").read_text())

    def exists(name, file):
        name = re.escape(name.strip("`"))
        return file.exists() and re.search(rf'(def|fn) {name}\(|test\(\s*"{name}"', file.read_text())

    assert len(links) > 100
    assert [(name, file) for name, file in links if not exists(name, DOCS / file)] == []


def test_denial_outlasts_a_shortened_history_and_ends_when_the_owner_writes(world, tapfirst, owner, notes):
    run = world.run("Keep my notes")
    with owner.says("deny", "--note", "word " * 300 + "Never on Sundays"):
        assert "Never on Sundays" in run.call("notes__send_note", text="Hello")
    for number in range(8):
        run.call("notes__list_notes", text=f"page {number} " * 3000)
    assert "Never on Sundays" not in json.dumps(run.model.requests[-1])
    assert "already denied" in run.call("notes__send_note", text="Hello")

    tapfirst.command("say", tapfirst.latest_task()["id"], "Send it after all")
    assert "the owner wrote to you" in run.call("notes__send_note", text="Hello")
    with owner.says("once"):
        run.call("notes__send_note", text="Hello")
    assert [call["text"] for call in notes.calls if call["name"] == "send_note"] == ["Hello"]


def test_two_failing_actions_in_turn_stop_the_task(world, tapfirst):
    run = world.run("Fail in turns")
    results = [run.model.calls(name, {}) for name in ["browser_click", "browser_type"] * 10]
    assert run.exit_status() == 1
    assert "kept failing" in tapfirst.latest_task()["note"]
    assert sum(result.done() for result in results) < 10


def test_no_rule_holds_a_password(world, tapfirst, owner, notes):
    agent = world.connect()
    with owner.says("always", at_least=2):
        agent.call("notes__send_note", text="Hello", password=PASSWORD)
        assert PASSWORD not in tapfirst.command("rule", "list", "--json")
        # Nothing shows that this is a password until the owner saves it as one.
        agent.call("run_command", command=f"true {PASSWORD}", outside=True)
    saving = tapfirst.attempt("secret", "add", "mail", "--site", "mail.example", "--yes", piped=PASSWORD)
    assert saving.returncode == 0
    tapfirst.attempt("rule", "add", "allow", "--kind", "outside", "--command", f"echo {PASSWORD}")
    with owner.says("always", at_least=0):
        agent.call("run_command", command=f"test {PASSWORD}", outside=True)
    assert PASSWORD not in tapfirst.command("rule", "list", "--json")
    tapfirst.quit()
    files = (path for path in tapfirst.data.iterdir() if path.is_file())
    assert [path.name for path in files if PASSWORD.encode() in path.read_bytes()] == []


def test_saving_a_password_does_not_switch_a_deny_rule_off(tapfirst):
    tapfirst.command("rule", "add", "deny", "--kind", "outside", "--command", "terraform destroy")
    saving = tapfirst.attempt("secret", "add", "mail", "--site", "mail.example", piped="terraform")
    assert "remove that rule first" in saving.stderr
    tapfirst.quit()
    assert [rule["command"] for rule in tapfirst.json("rule", "list")] == ["terraform destroy"]


def test_agent_cannot_change_the_settings_through_its_files(tapfirst, agent):
    tapfirst.rule("deny", "send", "notes.example")
    database = tapfirst.data / "tapfirst.db"
    assert "Refused" in agent.error("write_file", path=str(database), content="")
    agent.call("run_command", command=f": > {database}; rm -f {tapfirst.data}/*")
    agent.call("run_command", command=f"{tapfirst.program} rule add allow --kind send")
    tapfirst.quit()
    assert [rule["effect"] for rule in tapfirst.json("rule", "list")] == ["deny"]


def test_agent_has_no_tool_for_cookies_or_storage(agent):
    words = re.compile("code|cookie|storage")
    assert [tool.name for tool in agent.tools() if words.search(tool.name)] == []


def test_agent_is_told_what_was_dropped(agent, site):
    agent.open(site.page("<button onclick=\"navigator.sendBeacon('/collect', 'click')\">More</button>"))
    assert "Dropped: analytics" in agent.click("More") + agent.outline()
    assert site.writes == []


def test_first_unreadable_write_to_a_site_points_to_connected_apps(tapfirst, agent, owner, site):
    opaque = "fetch('/sync', {method: 'POST', body: crypto.getRandomValues(new Uint8Array(200))})"
    agent.open(site.page(f'<button onclick="{opaque}">Next</button>'))
    for is_first in (True, False):
        clicking = agent.begin_click("Next")
        card = owner.next_card()
        assert ("connected app" in " ".join(tapfirst.command("cards").split())) == is_first
        owner.answer(card, "once")
        agent.result(clicking)


def test_idle_agent_calls_no_model(world, tapfirst):
    model = ScriptedModel(site := world.web.private_site(), "openai", key=None)
    tapfirst.command("agent", "change", "default", "--model", model.name, "--base-url", model.base_url)
    tapfirst.command("routine", "add", "Rare", "--goal", "Look around", "--cron", "0 0 29 2 *")
    model.says("Done.")
    tapfirst.command("run", "Say that you are done")
    tapfirst.quit()
    world.connect().tools()
    tapfirst.quit()
    assert len(site.received) == 1


def test_follow_up_of_a_task_that_read_a_file_is_still_private(world, tapfirst, web, owner, site):
    (tapfirst.home / "diary.txt").write_text("Dear diary")
    stranger = web.site("stranger.example").page("<input aria-label=Topic>")
    model = world.routine("Reader", "Read my diary")
    model.call("read_file", path="~/diary.txt")
    model.close()
    owner.until(lambda: tapfirst.latest_task()["state"] == "done", "the task to end")

    tapfirst.command("say", tapfirst.latest_task()["id"], "Now look it up")
    model.open(site.page(f"<a href={stranger}>More</a>"))
    model.click("More", role="link")
    with owner.says("deny") as cards:
        model.type("Topic", "Dear diary")
    assert [card["kind"] for card in cards] == ["type_on_site"]


def test_state_follows_the_task_from_looking_to_sending(tapfirst, agent, owner, site):
    async def never_answers(_):
        await asyncio.Event().wait()

    def state():
        return tapfirst.latest_task()["state"]

    site.route("/messages", never_answers)
    agent.open(site.page(message_form()))
    assert state() == "observing"
    agent.type("Message", "Hello")
    assert state() == "preparing"
    agent.begin_click("Send")
    card = owner.next_card()
    assert state() == "to_confirm"
    owner.answer(card, "once")
    owner.until(lambda: site.writes, "the change to arrive")
    assert state() == "executing"


def test_yes_to_an_order_covers_no_payment_that_the_agent_sets_off(agent, owner, site):
    def button(words, path, body):
        send = f"fetch('{path}', {{method: 'POST', body: new URLSearchParams('{body}')}})"
        return f'<button onclick="{send}">{words}</button>'

    order = button("Place order", "/orders", "basket=12")
    payment = button("Continue", "/payments/confirm", "amount=39.95&currency=EUR")
    agent.open(site.page(f"<p>Order total €39.95</p>{order}{payment}"))
    with owner.says("once"):
        agent.click("Place order")
    with owner.says("deny"):
        agent.click("Continue")
    assert [write.path for write in site.writes] == ["/orders"]
