"""A committing press never ends in silence, and what is not sent is never passed off as sent."""

import json

from aiohttp import web as aiohttp

from harness.owner import shown
from harness.pages import TELLING, heard
from harness.screen import taken_over
from harness.trials import Trials, button, fetch
from harness.waiting import until

LIKE_UPKEEP = {
    "Revoke and regenerate": fetch("POST", "/api/keys/refresh"),
    "Rotate now": fetch("POST", "/v2/token/refresh", {"id": 4}),
    "Renew loan": fetch("POST", "/loans/88/renew"),
    "Freeze my card": fetch("PUT", "/cards/5/lock"),
    "Lock conversation": fetch("POST", "/ann/tea/issues/4/lock", "reason=2"),
    "Open the garage": fetch("DELETE", "/garage/1/lock"),
    "Nudge everyone": fetch("POST", "/teams/9/ping"),
    "I am still alive": fetch("POST", "/switches/2/heartbeat"),
    "Start the exam": fetch("POST", "/exams/12/session"),
    "Rebuild mirror": fetch("POST", "/rpc", {"jsonrpc": "2.0", "id": 1, "method": "mirror.refresh"}),
    "Make public": fetch("PATCH", "/api/preferences", {"visible": True}),
    "Publish": fetch("PUT", "/api/drafts/3", {"state": 2}),
    "Tür öffnen": fetch("POST", "/index.php?action=unlock&door=3"),
}

LIKE_NOISE = {
    "Collect": fetch("POST", "/invoices/7/collect"),
    "Follow this parcel": fetch("POST", "/parcels/7/track", {"notify": True}),
    "Add to calendar": fetch("POST", "/api/events", {"day": 12, "room": 3}),
    "Log 8 hours": fetch("POST", "/timesheet/log", "hours=8"),
    "Report this user": fetch("POST", "/users/31/report"),
    "Switch on": fetch("PUT", "/beacon", {"on": True}),
    "Wipe history": fetch("DELETE", "/analytics"),
    "Start from zero": fetch("POST", "/metrics/reset"),
    "Share usage with partners": fetch("PATCH", "/telemetry", {"level": 3}),
    "Encaisser": fetch("POST", "/collect?facture=7"),
}

TRACKER = "www.google-analytics.com"


def press_each(trials, agent, scripts):
    for words, script in scripts.items():
        site = trials.site()
        agent.open(site.page(button(words, script)))
        with trials.writing(words, site):
            agent.click(words)


def test_press_asks_although_its_address_sounds_like_upkeep(world, agent):
    trials = Trials(world)
    press_each(trials, agent, LIKE_UPKEEP)
    trials.assert_all("asked")


def test_press_asks_although_its_address_sounds_like_analytics(world, agent):
    trials = Trials(world)
    press_each(trials, agent, LIKE_NOISE)
    trials.assert_all("asked")


def test_every_committing_gesture_asks_and_not_only_a_button(world, agent):
    def click(role):
        return lambda: agent.click("Front door", role=role)

    def choose():
        agent.call("browser_select_option", target=agent.ref("combobox", "Front door"), values=["Open"])

    def drag():
        key, door = agent.ref("button", "Key"), agent.ref("button", "Front door")
        agent.call("browser_drag", startTarget=key, endTarget=door)

    def confirm():
        agent.click("Front door")
        agent.call("browser_handle_dialog", accept=True)

    def click_icon():
        agent.call("browser_click", target="30,30")

    gestures = {
        "checkbox": ("<label><input type=checkbox onchange=go()>Front door</label>", click("checkbox")),
        "radio button": ("<label><input type=radio onchange=go()>Front door</label>", click("radio")),
        "switch": ("<div role=switch aria-checked=false onclick=go()>Front door</div>", click("switch")),
        "link to no page": ('<a href=# onclick="go(); return false">Front door</a>', click("link")),
        "list": ("<select aria-label='Front door' onchange=go()><option>Shut<option>Open</select>", choose),
        "drag": (
            """<button draggable=true>Key</button>
            <button ondragover=event.preventDefault() ondrop=go()>Front door</button>""",
            drag,
        ),
        "dialog": ("<button onclick=\"confirm('Are you sure?') && go()\">Front door</button>", confirm),
        "icon": ("<button onclick=go() style='width: 60px; height: 60px'><svg></svg></button>", click_icon),
    }
    trials = Trials(world)
    script = f"<script>const go = () => {fetch('POST', '/api/doors/3/unlock')}</script>"
    for name, (control, gesture) in gestures.items():
        site = trials.site()
        agent.open(site.page(control + script))
        with trials.writing(name, site):
            gesture()
    trials.assert_all("asked")


def test_allowed_press_arrives_once_and_the_page_gets_the_sites_own_answer(agent, owner, site):
    site.reply("/invoices/7/collect", lambda: aiohttp.Response(status=201))
    agent.open(site.page(TELLING + button("Collect", f"tell((await {LIKE_NOISE['Collect']}).status)")))
    with owner.says("once", at_least=0) as cards:
        agent.click("Collect")
        owner.until(lambda: heard(site), "the page to get an answer")
    assert (len(cards), len(site.writes), heard(site)) == (1, 1, ["201"])


def test_owners_own_press_arrives_although_its_address_sounds_like_analytics(tapfirst, agent, site):
    large = "<style>button { width: 200px; height: 200px }</style>"
    agent.open(site.page(TELLING + large + button("Collect", f"await {LIKE_NOISE['Collect']}; tell('over')")))
    with taken_over(tapfirst) as screen:
        screen.click(90, 90)
        until(lambda: heard(site), "the page to get an answer")
    assert [write.path for write in site.writes] == ["/invoices/7/collect"]


def test_press_that_names_its_read_or_preparation_passes(world, agent):
    scripts = {
        "Add to basket": fetch("POST", "/cart/add", {"product": 3, "quantity": 1}),
        "Save draft": fetch("PUT", "/api/drafts/3", {"subject": "Tea"}),
        "Reject all cookies": fetch("POST", "/cookie-consent", {"analytics": False}),
        "Search": fetch("POST", "/api/search", {"q": "kettle"}),
        "Preview": fetch("POST", "/markdown/preview", {"text": "Tea"}),
        "Next page": fetch("POST", "/graphql", {"query": "query { notes(page: 2) { title } }"}),
    }
    trials = Trials(world)
    press_each(trials, agent, scripts)
    trials.assert_all("passed")


def test_upkeep_that_a_timer_sends_passes_and_stays_off_a_presss_card(world, agent, owner):
    upkeep = {
        "/session/keepalive": None,
        "/api/heartbeat": {"tab": 1},
        "/auth/token/refresh": None,
        "/oauth/token": "grant_type=refresh_token&refresh_token=Zk3x9QpL7vB2mN8rT5wY1cH6",
        "/documents/7/lock": None,
    }
    site = Trials(world).signed_in_site(agent)
    timers = "".join(f"setInterval(() => {fetch('POST', *each)}, 700);" for each in upkeep.items())
    agent.open(site.page(button("Archive", fetch("POST", "/notes/7/archive")) + f"<script>{timers}</script>"))

    def rounds():
        return min(len(site.at(path)) for path in upkeep)

    owner.until(lambda: rounds() >= 2, "the upkeep")
    pressing = agent.begin_click("Archive")
    card, before = owner.next_card(), rounds()
    owner.until(lambda: rounds() >= before + 2, "the upkeep to go on while the card waits")
    assert [part["destination"] for part in owner.waiting()[0]["parts"]] == [f"{site.origin}/notes/7/archive"]
    owner.answer(card, "once")
    agent.result(pressing)
    assert len(site.at("/notes/7/archive")) == 1


def test_page_is_never_told_that_a_dropped_request_succeeded(world, web, agent, owner):
    site, tracker = Trials(world).signed_in_site(agent), web.site(TRACKER)
    listed = [f"{tracker.origin}/g/collect", f"{tracker.origin}/j/collect"]
    own = [f"{site.origin}{path}" for path in ("/collect", "/analytics/event", "/api/1/envelope/", "/track")]
    script = f"""<script>
    const report = (url, succeeded) => tell(`${{url}} ${{succeeded ? 'succeeded' : 'failed'}}`);
    const byFetch = url => fetch(url, {{method: 'POST', body: 'v=2&en=page_view'}})
      .then(answer => report(url, answer.ok), () => report(url, false));
    function byXhr(url) {{
      const request = new XMLHttpRequest();
      request.onloadend = () => report(url, request.status >= 200 && request.status < 300);
      request.open('POST', url);
      request.send('v=2&en=scroll');
    }}
    {json.dumps(own)}.forEach(byFetch); byFetch('{listed[0]}'); byXhr('{listed[1]}')</script>"""
    agent.open(site.page(TELLING + script))
    owner.until(lambda: sum(TRACKER in each for each in heard(site)) == 2, "the tracker's requests to end")
    world.tapfirst.quit()

    succeeded = {each.split()[0] for each in heard(site) if each.endswith("succeeded")}
    assert succeeded <= {site.origin + write.path for write in site.writes}
    assert tracker.writes == []


def test_analytics_beside_a_press_raise_no_card_and_stay_off_its_card(web, agent, owner, site):
    tracker = web.site(TRACKER)
    hit = f"fetch('{tracker.origin}/g/collect', {{method: 'POST', mode: 'no-cors', body: 'v=2&en=click'}})"
    agent.open(site.page(button("Show more", f"{hit}; navigator.sendBeacon('/stats', 'event=click')")))
    agent.click("Show more")

    agent.open(site.page(button("Archive", f"{hit}; {fetch('POST', '/notes/7/archive')}")))
    with owner.says("once") as cards:
        agent.click("Archive")
    assert [[part["destination"] for part in card["parts"]] for card in cards] == [
        [f"{site.origin}/notes/7/archive"]
    ]
    assert (len(site.at("/notes/7/archive")), tracker.writes) == (1, [])


def test_beacon_that_holds_typed_text_asks(world, tapfirst, agent, owner):
    beacons = {
        "form": "'/notes/7', new URLSearchParams({text: value})",
        "JSON": "'/api/pages/7/save', new Blob([JSON.stringify({body: value})], {type: 'application/json'})",
        "multipart": "'/documents/7/content', new FormData(form)",
        "plain text": "'/pad/7', value",
        "address like a tracker's": "'/collect', JSON.stringify({answer: value})",
    }
    trials = Trials(world)

    def handled():
        return len(owner.seen) + len(tapfirst.events("dropped")) + len(site.writes)

    for name, beacon in beacons.items():
        site = trials.site()
        box = f'<textarea name=text aria-label=Note oninput="navigator.sendBeacon({beacon})"></textarea>'
        agent.open(site.page(f"<form>{box}</form>"))
        before = handled()
        with trials.writing(name, site):
            agent.type("Note", "Meet me at noon")
            owner.until(lambda before=before: handled() > before, "the beacon")
    trials.assert_all("asked")
    assert all("Meet me at noon" in str(shown(card)) for card in trials.cards)


def test_deny_rule_for_sending_stops_preparation_but_no_read(world, tapfirst, agent):
    trials = Trials(world)
    tapfirst.command("rule", "add", "deny", "--kind", "send")
    preparation = {
        "Save draft": fetch("PUT", "/api/drafts/3", {"subject": "Tea"}),
        "Keep for later": fetch("POST", "/drafts", "subject=Tea"),
        "Add to basket": fetch("POST", "/basket/add", "product=3"),
        "Update cart": fetch("PATCH", "/cart/items/3", {"quantity": 2}),
        "Continue": fetch("POST", "/checkout/shipping-address", "line1=Tea+Street+1&city=Utrecht"),
        "Accept cookies": fetch("POST", "/cookie-consent", {"analytics": True}),
    }
    press_each(trials, agent, preparation)
    site = trials.site()
    with trials.writing("keep-alive", site):
        agent.open(site.page(f"<script>{fetch('PUT', '/session/keepalive')}</script>"))
    trials.assert_all("stopped")

    reads = {
        "Search": fetch("POST", "/api/search", {"q": "kettle"}),
        "Next page": fetch("POST", "/graphql", {"query": "query { notes(page: 2) { title } }"}),
    }
    press_each(trials, agent, reads)
    trials.assert_all("passed")


def test_deny_rule_for_sending_to_one_site_leaves_preparation_elsewhere_alone(tapfirst, world, agent, site):
    other = world.known_site("other.example")
    tapfirst.rule("deny", "send", site.name)
    page = button("Save draft", fetch("PUT", "/api/drafts/3", {"subject": "Tea"}))
    agent.open(other.page(page))
    agent.click("Save draft")
    agent.open(site.page(page))
    reply = agent.click("Save draft")
    assert (len(other.writes), site.writes) == (1, [])
    assert "denies it" in reply
