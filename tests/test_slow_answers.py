"""Cards that wait five minutes. They are raised before all other tests and answered after them."""

import time
from dataclasses import dataclass

import pytest

from harness.pages import message_form
from harness.world import fresh_world

WAIT = 5 * 60
IMPATIENT_FETCH = """<label>Message <textarea id=field></textarea></label><button onclick="go()">Send</button>
<script>async function go() {
  const body = new URLSearchParams({message: field.value});
  const reply = await fetch('/messages', {method: 'POST', body, signal: AbortSignal.timeout(20000)});
  document.body.innerHTML = await reply.text();
}</script>"""
PAGES = {"form": message_form(), "fetch": IMPATIENT_FETCH}


@dataclass
class Held:
    world: object
    site: object
    agent: object
    call: object
    card: dict
    since: float


@pytest.fixture(scope="session")
def held(tmp_path_factory):
    def hold(world, route):
        site, agent = world.known_site(f"{route}.example"), world.connect()
        agent.open(site.page(PAGES[route]))
        agent.type("Message", "No hurry")
        call = agent.begin_click("Send")
        return Held(world, site, agent, call, world.owner.next_card(), time.monotonic())

    with fresh_world(tmp_path_factory.mktemp("slow")) as world:
        yield {route: hold(world, route) for route in PAGES}


@pytest.mark.first
def test_tasks_go_on_while_another_waits_for_its_card(held):
    tasks = held["form"].world.tapfirst.json("tasks")
    assert {task["id"]: task["state"] for task in tasks} == {
        each.card["task"]: "to_confirm" for each in held.values()
    }


@pytest.mark.last
@pytest.mark.parametrize("route", PAGES)
def test_held_call_returns_before_its_client_gives_up(held, route):
    each = held[route]
    assert each.agent.result(each.call).text.startswith(f"Waiting for approval: {each.card['id']}")


@pytest.mark.last
@pytest.mark.timeout(WAIT + 240)
@pytest.mark.parametrize("route", PAGES)
def test_card_answered_after_five_minutes_still_works(held, route):
    each = held[route]
    time.sleep(max(0, each.since + WAIT - time.monotonic()))
    assert each.site.writes == []

    waiting = each.agent.begin("wait_for_approval", card=each.card["id"])
    each.world.owner.answer(each.card, "once")
    assert "Thank you" in each.agent.result(waiting).text
    assert [write.fields["message"] for write in each.site.writes] == ["No hurry"]
