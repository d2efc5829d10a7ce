"""A task stops at its limits and when it goes round in circles, and keeps within its bounds."""

import time

import pytest

from harness.agent import ref_in
from harness.pages import ORDER_FORM, UPLOAD_FORM, message_form, send

COUNTER = "<button onclick=\"fetch('/clicked');this.nextSibling.textContent++\">More</button><p>0</p>"


def note(tapfirst, run):
    assert run.exit_status() == 1
    task = tapfirst.latest_task()
    assert task["state"] == "to_resume"
    return task["note"]


@pytest.mark.parametrize(("limit", "clicks"), [("steps", 2), ("clicks", 3)])
def test_task_stops_at_its_limit(world, tapfirst, site, limit, clicks):
    tapfirst.set(f"task-{limit}", "3")
    run = world.run("Count")
    button = ref_in(run.open(site.page(COUNTER)), "button", "More")
    for _ in range(5):
        run.model.calls("browser_click", {"target": button})
    assert f"limit of {limit}" in note(tapfirst, run)
    assert len(site.at("/clicked")) == clicks


def test_time_runs_out_but_not_while_waiting_for_the_owner(world, tapfirst, owner):
    tapfirst.set("task-time", "5s")
    model = world.run("Ask me").model
    answered = model.calls("ask_owner", {"question": "Green or black?"})
    task = owner.until(
        lambda: next((t for t in tapfirst.json("tasks") if t["needs_owner"]), None), "a question"
    )
    time.sleep(6)
    assert tapfirst.latest_task()["needs_owner"]
    tapfirst.command("say", task["id"], "Green")
    owner.until(lambda: tapfirst.latest_task()["state"] == "to_resume", "the time to run out")
    assert answered.done() and "time limit" in tapfirst.latest_task()["note"]


def test_same_failure_stops_the_task_after_a_warning(world, tapfirst):
    run = world.run("Fail")
    results = [run.model.calls("browser_click", {}) for _ in range(10)]
    assert "kept failing" in note(tapfirst, run)
    assert ["keep repeating" in each.result().text for each in results if each.done()] == [False] * 3 + [
        True
    ] * 2


def test_circle_of_two_pages_stops_the_task_although_references_change(world, tapfirst, site):
    site.page("<h1>There</h1><a href=/>Onward</a>", "/there")
    run = world.run("Wander")
    outline = run.open(site.page("<h1>Here</h1><a href=/there>Onward</a>"))
    for _ in range(11):
        outline = run.call("browser_click", target=ref_in(outline, "link", "Onward"))
    run.model.calls("browser_click", {"target": ref_in(outline, "link", "Onward")})
    assert "same screen" in note(tapfirst, run)


def test_paging_and_waiting_go_on(world, site):
    run = world.run("Read on")
    button = ref_in(run.open(site.page(COUNTER)), "button", "More")
    for _ in range(14):
        run.call("browser_click", target=button)
    for _ in range(8):
        run.call("browser_wait_for", time=0.01)
        run.outline()
    assert run.finish() == 0


def test_outside_agent_is_stopped_only_by_repeated_failures(world, tapfirst, agent, site):
    tapfirst.set("task-steps", "3")
    tapfirst.rule("deny", "open_site", "closed.example")
    button = ref_in(agent.open(site.page("<button>Nothing</button>")), "button", "Nothing")
    for _ in range(22):
        agent.call("browser_click", target=button)
    for _ in range(22):
        assert "closed.example" in agent.open("https://closed.example/")
    failures = [agent.error("browser_click", target="e999") for _ in range(20)]
    assert ["has ended" in failure for failure in failures] == [False] * 19 + [True]
    assert "kept failing" in tapfirst.latest_task()["note"] and "Refused" in agent.outline()

    tapfirst.set("limit-outside-agents", "yes")
    again = world.connect()
    assert ["past a limit" in again.open(site.origin) for _ in range(4)] == [False] * 3 + [True]


def test_idle_outside_agent_loses_its_grants(tapfirst, agent, owner, site):
    url = site.page(message_form())
    with owner.says("task"):
        send(agent, url)
    send(agent, url)
    tapfirst.set("idle-time", "1s")
    time.sleep(1)
    with owner.says("deny"):
        send(agent, url)
    assert len(site.writes) == 2


def test_confined_task_keeps_to_its_sites_and_file_types(world, tapfirst, owner, site):
    listed = world.web.site("listed.example")
    run = world.run("Hand it in", options=["--site", listed.origin, "--file-type", "png,.pdf"])
    assert "Refused" in run.open(site.page("Elsewhere"))

    def upload(name):
        (tapfirst.home / name).write_text("Receipt")
        run.open(listed.page(UPLOAD_FORM))
        run.click("Attachment")
        run.call("browser_file_upload", paths=[str(tapfirst.home / name)])
        return run.click("Upload")

    assert "Refused" in upload("receipt.txt")
    with owner.says("once"):
        upload("receipt.PDF")
    assert (site.received, len(listed.writes)) == ([], 1)


@pytest.mark.parametrize(("largest", "asks"), [("39,95", True), ("39.94", False), ("100 USD", False)])
def test_purchase_above_the_largest_is_refused_without_a_card(world, owner, site, largest, asks):
    run = world.run("Order it", options=["--largest-purchase", largest])
    run.open(site.page(ORDER_FORM))
    with owner.says("once", at_least=asks) as cards:
        assert ("Refused" in run.click("Place order")) != asks
    assert len(cards) == len(site.writes) == asks
