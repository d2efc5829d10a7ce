"""Routines, with the test as their scripted model. Their schedule is tested on a test clock in the engine."""

import shutil
import subprocess
import time

import pytest

from harness.owner import reasons
from harness.pages import message_form
from harness.web import html

NAME = "Morning post"


@pytest.fixture
def routine(world):
    return world.routine(NAME, "Say hello.")


def fill_in(agent, url, text="Hello"):
    agent.open(url)
    agent.type("Message", text)


def test_change_waits_under_ask_first_although_a_rule_allows_it(routine, tapfirst, owner, site):
    tapfirst.rule("allow", "send", site.name)
    fill_in(routine, site.page(message_form()))
    click = routine.begin_click("Send")
    card = owner.next_card()
    assert (reasons(card), card["answers"], site.writes) == (["ask_first"], ["once", "deny"], [])
    assert "still going" in tapfirst.error("routine", "run", NAME)

    owner.answer(card, "once")
    routine.result(click)
    routine.model.says("Sent.")
    owner.until(lambda: tapfirst.json("routine", "history", NAME)[0]["state"] == "done", "the firing to end")
    assert len(site.writes) == len(tapfirst.json("routine", "history", NAME)) == 1


@pytest.mark.parametrize(("again", "cards"), [("Hello", 0), ("Something else", 1)])
def test_only_an_identical_action_goes_through_on_the_yes_for_an_expired_page(
    routine, owner, site, again, cards
):
    url = site.page(message_form())
    site.reply("/messages", lambda: html("Page expired", 419) if len(site.writes) == 1 else html("Thank you"))
    fill_in(routine, url)
    with owner.says("once"):
        assert "yes still stands" in routine.click("Send")
    fill_in(routine, url, again)
    with owner.says("deny", at_least=cards) as asked:
        routine.click("Send")
    assert (len(asked), len(site.writes)) == (cards, 2 - cards)


def test_card_outlives_a_page_that_gives_up(routine, owner, site):
    leave = (
        "<script>setInterval(async () => (await fetch('/gone')).ok && location.assign('/bye'), 100)</script>"
    )
    send = "fetch('/messages', {method: 'POST', body: new URLSearchParams({message: 'Hello'})})"
    site.reply("/gone", lambda: html("", 404))
    routine.open(site.page(f'<button onclick="{send}">Send</button>{leave}'))
    click = routine.begin_click("Send")
    card = owner.next_card()
    site.reply("/gone", lambda: html(""))
    owner.until(lambda: site.at("/bye"), "the page to leave")
    time.sleep(1)
    owner.answer(card, "once")
    # Nothing shows from outside when Chromium drops the request. If the yes beat that, it was simply sent.
    if "yes still stands" in routine.result(click).text:
        assert site.writes == []
        routine.open(site.page(f'<button onclick="{send}">Send</button>'))
        routine.click("Send")
    assert len(site.writes) == 1


def test_new_firing_replaces_one_that_waits_to_sign_in(routine, tapfirst, owner):
    routine.begin("ask_owner", question="Please sign in", take_over=True)
    owner.until(lambda: tapfirst.latest_task()["needs_owner"], "the request to take over")
    tapfirst.command("routine", "run", NAME)
    newer, older = tapfirst.json("routine", "history", NAME)
    assert (newer["state"], older["state"]) == ("observing", "to_resume")


@pytest.mark.parametrize(
    ("when", "fields"),
    [
        (["--at", "7:30"], "30 7 * * *"),
        (["--at", "6 pm", "--on", "Weekdays"], "0 18 * * 1-5"),
        (["--at", "07.05", "--on", "mon, Thursdays"], "5 7 * * 1,4"),
        (["--cron", " 0  9 1 * * "], "0 9 1 * *"),
    ],
)
def test_schedule_is_read_as_people_type_it(tapfirst, when, fields):
    added = tapfirst.json("routine", "add", NAME, "--goal", "Look around", *when)
    assert (added["schedule"], added["ask_first"], len(added["next"])) == (fields, True, 3)
    assert tapfirst.json("routine", "pause", NAME)["next"] == []


def test_wrong_schedule_gets_a_message(tapfirst):
    add = ("routine", "add", NAME, "--goal", "Look around")
    assert "never comes" in tapfirst.error(*add, "--cron", "0 0 30 2 *")
    assert "minute, hour, day" in tapfirst.error(*add, "--cron", "daily please")
    assert "7:30" in tapfirst.error(*add, "--at", "25:00")
    assert tapfirst.json("routine") == []


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
def test_service_unit_passes_systemds_own_check(tapfirst, tmp_path):
    """No user manager runs here, so `systemctl` is a stand-in that records its arguments."""
    stand_in = tmp_path / "odd 100% folder" / "systemctl"
    stand_in.parent.mkdir()
    stand_in.write_text(f'#!/bin/sh\necho "$*" >> {tmp_path}/calls\n')
    stand_in.chmod(0o755)
    tapfirst.environment["PATH"] = f"{stand_in.parent}:{tapfirst.environment['PATH']}"
    tapfirst.command("service", "install")
    tapfirst.crash()
    assert "--user enable tapfirst.service" in (tmp_path / "calls").read_text()
    unit = tapfirst.home / ".config/systemd/user/tapfirst.service"
    checked = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (checked.returncode, [line for line in checked.stderr.splitlines() if "tapfirst" in line]) == (
        0,
        [],
    )
    tapfirst.command("service", "remove")
    assert not unit.exists()


def test_routine_stops_at_its_own_monthly_limit(world, tapfirst, owner):
    routine = world.routine(NAME, "Say hello.")
    routine.close()
    owner.until(lambda: tapfirst.latest_task()["state"] == "done", "the first firing")
    tapfirst.command("routine", "change", NAME, "--monthly-limit", "0")
    tapfirst.command("routine", "run", NAME)
    note = owner.until(lambda: tapfirst.latest_task()["note"], "the second firing")
    assert "The routine's limit" in note and len(routine.model.requests) == 1
