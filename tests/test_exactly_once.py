"""An approved change is sent once, whatever goes wrong, and Stop sends nothing."""

import asyncio

import pytest

from harness.owner import reasons
from harness.pages import message_form, send
from harness.scripted_model import KEY
from harness.web import html


async def never_answers(_):
    await asyncio.Event().wait()


def test_double_click_sends_once(agent, owner, site):
    script = "fetch('/messages', {method: 'POST', body: new URLSearchParams({message: 'Hello'})})"
    agent.open(site.page(f'<button onclick="{script}">Send</button>'))
    with owner.says("once") as cards:
        agent.call("browser_click", target=agent.ref("button", "Send"), doubleClick=True)
    assert (len(cards), len(site.writes)) == (1, 1)


def test_repeat_of_a_change_that_just_succeeded_asks_whatever_the_rules_say(tapfirst, agent, owner, site):
    tapfirst.rule("allow", "send", site.name)
    url = site.page(message_form())
    send(agent, url, "Hello")
    with owner.says("once") as cards:
        send(agent, url, "Hello")
    assert [(reasons(card), card["answers"]) for card in cards] == [(["just_done"], ["once", "deny"])]
    assert len(site.writes) == 2


@pytest.mark.parametrize("status", [408, 502, 504])
def test_change_with_an_unclear_answer_is_not_sent_again_unasked(tapfirst, agent, owner, site, status):
    tapfirst.rule("allow", "send", site.name)
    site.reply("/messages", lambda: html("<h1>Try again</h1>", status))
    url = site.page(message_form())
    agent.open(url)
    agent.type("Message", "Hello")
    assert "Outcome unknown" in agent.result(agent.begin_click("Send")).text
    with owner.says("deny") as cards:
        send(agent, url, "Hello")
    assert [reasons(card) for card in cards] == [["may_have_happened"]]
    assert len(site.writes) == 1


def test_change_under_way_at_a_crash_is_remembered_and_not_repeated(world, tapfirst, agent, owner, site):
    tapfirst.rule("allow", "send", site.name)
    site.route("/messages", never_answers)
    url = site.page(message_form())
    agent.open(url)
    agent.type("Message", "Hello")
    agent.begin_click("Send")
    owner.until(lambda: site.writes, "the change to arrive")
    tapfirst.crash()

    task = tapfirst.latest_task()
    assert task["state"] == "to_resume"
    assert "may have happened" in task["note"]
    with owner.says("deny") as cards:
        send(world.connect(), url, "Hello")
    assert [reasons(card) for card in cards] == [["may_have_happened"]]
    assert len(site.writes) == 1


def test_redirect_that_would_send_the_change_elsewhere_asks_again(web, agent, owner, site):
    stranger = web.site("stranger.example")
    site.redirect("/messages", f"{stranger.origin}/messages", status=307)
    agent.open(site.page(message_form()))
    agent.type("Message", "Hello")
    sending = agent.begin_click("Send")
    owner.answer(owner.next_card(), "once")
    with owner.says("deny") as cards:
        agent.result(sending)
    assert [card["site"] for card in cards] == [stranger.name]
    assert (len(site.writes), stranger.received) == (1, [])


def test_journal_tells_the_story_of_a_change_with_its_receipt(tapfirst, agent, owner, site):
    with owner.says("once") as cards:
        send(agent, site.page(message_form()))
    [receipt] = owner.until(lambda: tapfirst.events("receipt"), "the receipt")
    assert receipt["address"] == f"{site.origin}/messages"
    assert receipt["picture"]
    agent.close()
    owner.until(lambda: tapfirst.latest_task()["state"] == "done", "the task to end")

    tapfirst.quit()
    story = ["asked", "answered", "sending", "sent", "receipt", "ended"]
    events = [entry["event"] for entry in tapfirst.json("journal", cards[0]["task"])]
    assert [event for event in events if event in story] == story
    assert cards[0]["title"] in tapfirst.command("journal", cards[0]["task"])


def test_stop_voids_the_card_and_refuses_all_that_follows(world, tapfirst, agent, owner, site):
    other = world.connect()
    other.open(site.page("<h1>Still here</h1>", "/other"))
    agent.open(site.page(message_form()))
    sending = agent.begin_click("Send")
    card = owner.next_card()

    tapfirst.command("stop", card["task"])
    assert owner.waiting() == []
    assert "no longer waiting" in tapfirst.error("answer", card["id"], "once")
    assert "stopped" in agent.result(sending).text
    assert "stopped" in agent.result(agent.begin("browser_navigate", url=f"{site.origin}/after")).text
    assert "Still here" in other.outline()
    tapfirst.quit()
    assert (site.writes, site.at("/after")) == ([], [])


def test_stop_ends_every_task_also_in_the_middle_of_a_model_call(world, tapfirst, agent, owner, site):
    agent.open(site.origin)
    run = world.run("Think hard")
    owner.until(lambda: run.model.requests, "the model to be called")
    tapfirst.command("stop")
    assert [task["state"] for task in tapfirst.json("tasks")] == ["to_resume", "to_resume"]
    assert run.exit_status() != 0


def test_stopped_client_stays_stopped_over_a_restart_until_it_is_resumed(world, tapfirst, agent, site):
    agent.open(site.origin)
    stopped = tapfirst.latest_task()["id"]
    tapfirst.command("stop", stopped)
    tapfirst.quit()
    again = world.connect()
    assert "stopped this agent" in again.open(f"{site.origin}/after")
    assert site.at("/after") == []

    tapfirst.command("resume", stopped)
    assert "Thank you" in again.open(f"{site.origin}/after")
    assert tapfirst.latest_task()["id"] != stopped


def test_task_resumed_after_a_crash_is_told_what_is_unknown_and_repeats_nothing(world, tapfirst, owner, site):
    tapfirst.rule("allow", "send", site.name)
    site.route("/messages", never_answers)
    url = site.page(message_form())
    run = world.run("Say hello")
    run.open(url)
    run.type("Message", "Hello")
    run.begin_click("Send")
    owner.until(lambda: site.writes, "the change to arrive")
    tapfirst.crash()

    tapfirst.environment["OPENAI_API_KEY"] = KEY
    tapfirst.command("resume", tapfirst.latest_task()["id"])
    opened = run.result(run.model.calls("browser_navigate", {"url": url})).text
    assert "Outcome unknown, from before" in opened
    run.model.says("It is sent.")
    owner.until(lambda: len(tapfirst.events("ended")) == 2, "the task to end again")
    assert (tapfirst.latest_task()["state"], len(site.writes)) == ("to_resume", 1)


def test_pages_own_retry_of_an_approved_change_asks_again(agent, owner, site):
    site.reply("/drafts/7", lambda: html("Try again", 502))
    post = "fetch('/drafts/7', {method: 'POST', body: new URLSearchParams({body: 'Hello'})})"
    agent.open(site.page(f'<button onclick="{post}.then(() => {post})">Send</button>'))
    sending = agent.begin_click("Send")
    owner.answer(owner.next_card(), "once")
    with owner.says("deny") as cards:
        agent.result(sending)
    assert ([reasons(card) for card in cards], len(site.writes)) == ([["may_have_happened"]], 1)


def test_yes_does_not_send_what_another_task_sent_while_the_card_waited(world, agent, owner, site):
    url, other = site.page(message_form()), world.connect()
    agent.open(url)
    agent.type("Message", "Hello")
    sending = agent.begin_click("Send")
    waiting = owner.next_card()
    with owner.says("once"):
        send(other, url, "Hello")
    owner.answer(waiting, "once")
    assert "while its card waited" in agent.result(sending).text
    assert len(site.writes) == 1


def test_socket_is_judged_as_the_task_that_opened_it(world, agent, owner, site):
    script = f"""<script>const socket = new WebSocket('wss://{site.name}/socket')</script>
    <button onclick="socket.send(JSON.stringify({{action: 'send', message: 'Hello'}}))">Send</button>"""
    url, other = site.page(script), world.connect()
    agent.open(url)
    other.open(url)
    with owner.says("task") as granted:
        other.click("Send")
    with owner.says("deny") as asked:
        agent.click("Send")
    assert asked[0]["task"] != granted[0]["task"] and len(site.writes) == 1
