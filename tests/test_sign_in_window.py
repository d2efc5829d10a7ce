"""The owner signs an agent in, in a normal Chromium window on an X server of the test's own."""

import urllib.error

import pytest

from harness import display as displays
from harness.api import Api
from harness.identity import PASSWORD, USER
from harness.installation import is_alive
from harness.pages import message_form
from harness.waiting import until
from harness.web import html

# An app with an outbox in each kind of storage, which it tries to send whenever it can.
APP = """<script>
const send = from => fetch('/send/' + from, {method: 'POST'});
const base = new Promise(done => {
  const opening = indexedDB.open('app');
  opening.onupgradeneeded = () => opening.result.createObjectStore('all');
  opening.onsuccess = () => done(opening.result);
});
const ask = async (how, ...what) => {
  const work = (await base).transaction('all', 'readwrite'), asked = work.objectStore('all')[how](...what);
  return new Promise(done => work.oncomplete = () => done(asked.result));
};
(async () => {
  if (localStorage.outbox) await send('local');
  if (await ask('get', 'outbox')) await send('indexed');
  %s
})()
</script>"""
LEAVE = """localStorage.outbox = 1; await ask('put', 1, 'outbox');
navigator.serviceWorker.register('/worker.js');
(await navigator.serviceWorker.ready).sync.register('outbox').catch(() => {});
setInterval(() => send('tab'), 100); onpagehide = () => navigator.sendBeacon('/send/leaving');
document.body.append('Left')"""
WORKER = """const send = () => fetch('/send/worker', {method: 'POST'});
onsync = event => event.waitUntil(send()); onfetch = () => { send() };"""
SIGN_IN = """localStorage.token = 'local';
const key = await crypto.subtle.generateKey({name: 'HMAC', hash: 'SHA-256'}, false, ['sign']);
await ask('put', key, 'key');
const workers = await navigator.serviceWorker.getRegistrations();
await fetch(`/seen?driven=${navigator.webdriver}&workers=${workers.length}&native=${fetch}`);
document.title = 'Welcome'"""
SHOW = "document.body.append(`Has ${localStorage.token} and ${(await ask('get', 'key'))?.type}`)"
SIGN_IN_BLUE, AUTHORIZE_RED = "4183c4", "db2828"


@pytest.fixture
def display(tapfirst):
    """List it before any fixture that starts the server."""
    with displays.running() as display:
        tapfirst.environment["DISPLAY"] = display.name
        yield display
        tapfirst.quit()


def with_cookie(site, path, cookie, body):
    def response():
        page = html(body)
        page.headers["Set-Cookie"] = f"{cookie}; Path=/; HttpOnly"
        return page

    return site.reply(path, response)


def listed(tapfirst):
    return {each["site"]: "maybe" if each.get("in_doubt") else "yes" for each in tapfirst.json("signed-in")}


def profiles(tapfirst):
    return list(tapfirst.data.glob(".tmp-sign-in/*"))


def test_owner_signs_in_through_an_identity_provider_in_a_window(display, tapfirst, owner, agent, identity):
    provider, app = identity.provider, identity.app
    for site in (provider, app):
        tapfirst.rule("allow", "open_site", site.name)
    assert "Sign in with Provider" in agent.open(f"{app.origin}/user/login")
    asking = agent.begin("ask_owner", question="Please sign in", take_over=True)
    owner.until(lambda: tapfirst.latest_task()["needs_owner"], "the request to take over")

    with tapfirst.terminal("sign-in", identity.start) as terminal:
        display.focus("Sign In")
        display.button_in(SIGN_IN_BLUE)
        display.type(USER)
        display.press("Tab")
        display.type(PASSWORD)
        display.press("Return")
        display.click(*display.button_in(AUTHORIZE_RED))
        display.focus("Dashboard")
        display.press("Control_L", "w")
        assert terminal.exit_status() == 0
        terminal.wait_for(f"signed in to {provider.name}, {app.name}")
    assert "finished signing in" in agent.result(asking).text
    assert listed(tapfirst) == {provider.name: "yes", app.name: "yes"} and owner.seen == []

    agent.open(f"{app.origin}/alice/garden")
    with owner.says("once") as cards:
        agent.click("Star")
    assert (len(cards), app.values("SELECT count(*) FROM star")) == (1, [1])
    assert f"URL: {provider.origin}/user/settings" in agent.open(f"{provider.origin}/user/settings")

    tapfirst.command("sign-out")
    assert listed(tapfirst) == {}
    assert f"URL: {app.origin}/user/login" in agent.open(f"{app.origin}/user/settings")
    assert f"URL: {provider.origin}/user/login" in agent.click("Sign in with Provider", "link")


def test_nothing_that_the_agent_left_sends_in_the_window(display, tapfirst, web, agent):
    site, other = web.private_site(), web.private_site()
    for each in (site, other):
        tapfirst.rule("allow", "open_site", each.name)
    agent.open(other.page("<script>localStorage.token = 'other'</script>"))
    agent.open(with_cookie(site, "/login", "password=1", "Hello"))
    site.script(WORKER, "/worker.js")
    agent.open(site.page(APP % LEAVE, "/left"))
    agent.wait_for("Left")

    with tapfirst.terminal("sign-in", with_cookie(site, "/", "session=owner", APP % SIGN_IN)) as terminal:
        display.focus("Welcome")
        assert not any("remote-debugging" in " ".join(it.cmdline()) for it in tapfirst.processes())
        for tool in ("browser_snapshot", "browser_console_messages"):
            assert f"owner is signing in to {site.name}" in agent.error(tool)
        assert "already open" in tapfirst.error("sign-in", "other.example")
        waiting = agent.begin("browser_wait_for", time=1)
        terminal.press("\x03")
        assert terminal.exit_status() == 0
    [seen] = site.at("/seen")
    assert (seen.query["driven"], seen.query["workers"]) == ("false", "0") and "native" in seen.query[
        "native"
    ]
    assert "password=1" in seen.headers["Cookie"]
    assert (site.writes, web.hosts_asked_for, profiles(tapfirst), display.windows()) == ([], [], [], {})

    assert "finished signing in" in agent.result(waiting).text
    agent.open(site.page(APP % SHOW, "/show"))
    agent.wait_for("Has local and secret")
    assert "session=owner" in site.at("/show")[-1].headers["Cookie"]
    agent.open(other.page(APP % SHOW, "/show"))
    agent.wait_for("Has other and undefined")
    tapfirst.quit()
    assert site.writes == []


def test_sign_out_clears_what_came_from_the_window(display, world, tapfirst, web):
    site, api = web.private_site(), Api(tapfirst)
    tapfirst.rule("allow", "open_site", site.name)
    api.post("/api/agents/default/sign-in-window", site=with_cookie(site, "/", "session=1", APP % SIGN_IN))
    display.focus("Welcome")
    assert api.post("/api/agents/default/sign-in-window/finish")["sites"] == [site.name]
    assert listed(tapfirst) == {site.name: "yes"}
    tapfirst.command("sign-out", site.name)
    agent = world.connect()
    agent.open(site.page(APP % SHOW, "/show"))
    agent.wait_for("Has undefined and undefined")
    assert "Cookie" not in site.at("/show")[-1].headers and listed(tapfirst) == {}


def test_stop_sign_out_quit_and_a_crash_leave_nothing_of_the_window(display, world, tapfirst, web):
    site = world.known_site("notes.example", "http")
    url = with_cookie(site, "/", "session=1; Max-Age=9999", "<script>document.title = 'Welcome'</script>")
    commands = [lambda: tapfirst.command("stop"), lambda: tapfirst.command("sign-out", site.name)]
    for end in (*commands, tapfirst.quit, tapfirst.crash):
        with tapfirst.terminal("sign-in", url) as terminal:
            display.focus("Welcome")
            started = tapfirst.processes()[1:]
            end()
            assert terminal.exit_status() == 1
        until(lambda started=started: not any(map(is_alive, started)), "the window to end")
        assert profiles(tapfirst) == []
    world.connect().open(site.origin + "/look")
    assert not any("Cookie" in each.headers for each in site.received) and listed(tapfirst) == {}


def test_window_is_refused_with_the_reason(world, tapfirst, owner, agent, site):
    assert "no display" in tapfirst.error("sign-in", site.name)
    tapfirst.environment["DISPLAY"] = "none"
    assert "opened no window" in tapfirst.error("sign-in", site.name)
    assert "no agent named" in tapfirst.error("sign-in", site.name, "--agent", "nobody")
    for given, problem in [
        ("notes", "not a site"),
        ("file:///tmp", "not a site"),
        ("wss://notes.example", "only http"),
        ("https://alice:hunter22@notes.example", "leave the name and password out"),
        (tapfirst.origin, "tapfirst itself"),
    ]:
        assert problem in tapfirst.error("sign-in", given)
    with pytest.raises(urllib.error.HTTPError) as refused:
        Api(tapfirst).post("/api/agents/default/sign-in-window", site=site.name, display={"display": "none"})
    assert "only the command line" in refused.value.read().decode()

    agent.open(site.page(message_form()))
    agent.type("Message", "Hello")
    sending, card = agent.begin_click("Send"), owner.next_card()
    assert "a card of it is waiting" in tapfirst.error("sign-in", site.name)
    owner.answer(card, "once")
    assert "Thank you" in agent.result(sending).text and profiles(tapfirst) == []
