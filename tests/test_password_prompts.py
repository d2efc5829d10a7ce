"""HTTP authentication: the agent is told of the prompt, and one tap answers it."""

import base64
import hashlib
import json
from urllib.parse import quote
from urllib.request import parse_http_list, parse_keqv_list

import pytest
from aiohttp import web

from harness.owner import shown
from harness.pages import message_form
from harness.screen import taken_over
from harness.web import html
from test_sandbox_network import serving
from test_secrets import CANARY, copies_in, files_with_copies, try_to_save

PAIR = base64.b64encode(f"ann:{CANARY}".encode()).decode()


class Lock:
    """Puts a site's pages behind Basic or Digest, for ann."""

    def __init__(self, site, scheme="Basic", refusal=""):
        self.site, self.scheme, self.refusal, self.nonce = site, scheme, refusal, "first"
        self.let_in = []

    def page(self, body, path="/"):
        async def route(request):
            nonce = self._nonce_of(request)
            if nonce == self.nonce:
                self.let_in.append((request.method, path))
                return html(body)
            terms = f', qop="auth", nonce="{self.nonce}", stale={bool(nonce)}' * (self.scheme == "Digest")
            headers = {"WWW-Authenticate": f'{self.scheme} realm="Family photos"{terms}'}
            return web.Response(status=401, text=self.refusal, content_type="text/html", headers=headers)

        return self.site.route(path, route)

    def _nonce_of(self, request):
        scheme, _, rest = request.headers.get("Authorization", "").partition(" ")
        if scheme != "Digest":
            return self.nonce if (scheme, rest) == (self.scheme, PAIR) else None

        def md5(*parts):
            return hashlib.md5(":".join(parts).encode()).hexdigest()

        sent = parse_keqv_list(parse_http_list(rest))
        secret, target = md5("ann", "Family photos", CANARY), md5(request.method, sent["uri"])
        right = md5(secret, sent["nonce"], sent["nc"], sent["cnonce"], "auth", target)
        return sent["nonce"] if sent["response"] == right else None


def save(tapfirst, site, value=CANARY, name="nas", options=("--user", "ann")):
    result = try_to_save(tapfirst, name, site.name, value, *options)
    assert result.returncode == 0, result.stderr


def answer(agent, owner, name="nas"):
    with owner.says("once") as cards:
        result = agent.call("browser_fill_secret", name=name)
    assert len(cards) == 1
    return result


def all_that_is_shown(tapfirst):
    commands = (["journal", tapfirst.latest_task()["id"]], ["tasks"], ["activity"])
    return "".join(tapfirst.command(*command, "--json") for command in commands)


@pytest.mark.parametrize(("scheme", "refusal"), [("Basic", ""), ("Digest", "<h1>Members only</h1>")])
def test_one_tap_answers_the_prompt_until_sign_out(
    world, tapfirst, owner, agent, site, tmp_path, scheme, refusal
):
    lock, other = Lock(site, scheme, refusal), world.known_site("other.example")
    home = lock.page(
        f"<h1>Albums</h1><p>You sent {PAIR}</p><img src={other.origin}/dot><a href=/away>Away</a>"
    )
    site.redirect("/away", other.origin + "/landed")
    save(tapfirst, site)
    asked = agent.open(home)
    assert (
        f'Password prompt: {site.origin} asks for a user name and password (realm "Family photos")' in asked
    )
    assert ("Members only" in asked) == bool(refusal) and "working" not in asked

    page = answer(agent, owner)
    [card] = owner.seen
    assert (card["kind"], card["answers"]) == ("secret", ["once", "deny"])
    assert shown(card) == {"Saved password": "nas", "As user": "ann", "The site calls it": "Family photos"}
    assert 'heading "Albums"' in page and "You sent ••••" in page and "Password prompt" not in page
    agent.click("Away", "link")
    assert other.at("/dot") and other.at("/landed")
    assert not any("Authorization" in request.headers for request in other.received)
    assert tapfirst.json("signed-in") == [{"agent": "default", "site": site.name}]
    assert not copies_in(page + json.dumps(card) + all_that_is_shown(tapfirst))
    assert "Albums" in world.connect().open(home)

    tapfirst.command("sign-out", site.name)
    before = len(site.received)
    assert tapfirst.json("signed-in") == []
    assert "Password prompt" in agent.open(home)
    assert not any("Authorization" in request.headers for request in site.received[before:])
    assert "Albums" in answer(agent, owner)
    tapfirst.command("sign-out")
    assert "Password prompt" in agent.open(home)
    tapfirst.quit()
    assert files_with_copies(tmp_path) == []


def test_only_the_sites_own_secret_answers_and_a_wrong_one_is_tried_once(world, tapfirst, owner, agent, site):
    save(tapfirst, world.web.site("other.example"), "for another site", "other")
    save(tapfirst, site, "has no name", "nameless", ())
    save(tapfirst, site, "the old one", "old")
    save(tapfirst, site)
    agent.open(site.page("Open to all", "/public"))
    assert "no such password prompt" in agent.error("browser_fill_secret", name="nas")
    agent.open(Lock(site).page("Albums"))
    assert "it is for other.example" in agent.call("browser_fill_secret", name="other")
    assert "wants a user name" in agent.call("browser_fill_secret", name="nameless")
    with owner.says("deny"):
        assert "Denied" in agent.call("browser_fill_secret", name="nas")
    assert "turned that login down" in answer(agent, owner, "old")
    assert "Password prompt" in agent.open(site.origin)
    sent = [each.headers["Authorization"] for each in site.received if "Authorization" in each.headers]
    assert sent == ["Basic " + base64.b64encode(b"ann:the old one").decode()]
    assert tapfirst.json("signed-in") == []


def test_a_scripts_prompt_is_answered_and_a_challenged_change_takes_effect_once(tapfirst, owner, agent, site):
    lock = Lock(site, "Digest")
    lock.page("three albums", "/api")
    lock.page("<h1>Sent</h1>", "/messages")
    loads = "<p id=out><script>fetch('/api').then(it => it.text()).then(it => out.innerHTML = it)</script>"
    save(tapfirst, site)
    assert "Password prompt" in agent.open(site.page(message_form() + loads) + "#/start")
    assert "three albums" in answer(agent, owner)
    agent.type("Message", "Hello there")
    lock.nonce = "second"
    with owner.says("once") as cards:
        assert 'heading "Sent"' in agent.click("Send")
    assert len(cards) == len(site.writes) == 2 and lock.let_in.count(("POST", "/messages")) == 1


@pytest.mark.parametrize("writer", ["owner", "agent", "page"])
def test_a_password_in_an_address_signs_in_and_is_shown_nowhere(world, tapfirst, owner, site, writer):
    nas = world.web.site("nas.example")
    address = Lock(nas).page("<h1>Albums</h1>").replace("//", f"//ann:{quote(CANARY, safe='')}@")
    if writer == "owner":
        agent = world.run(f"Look at {address}.")
        seen = [agent.open("https://••••@nas.example/"), json.dumps(agent.model.requests, ensure_ascii=False)]
    elif writer == "agent":
        agent = world.connect()
        with owner.says("once"):
            seen = [agent.open(address)]
        seen += [agent.call("browser_tabs", action="new", url=address)]
        seen += [agent.error("browser_navigate", url=address.replace("nas.example", "nas example"))]
    else:
        agent = world.connect()
        listed = agent.open(site.page(f'<a href="{address}">Photos</a>'))
        seen = [agent.click("Photos", "link"), listed]
    assert 'heading "Albums"' in seen[0]
    assert not copies_in("".join(seen) + json.dumps(owner.seen) + all_that_is_shown(tapfirst))
    assert [each["site"] for each in tapfirst.json("signed-in")] == [nas.name]
    tapfirst.command("sign-out", nas.name)
    assert "Password prompt" in agent.open(nas.origin)


def test_a_saved_password_that_would_split_an_address_is_masked_whole(tapfirst, agent, site):
    save(tapfirst, site, "p@ss/word-tail")
    address = "https://ann:p@ss/word-tail@nas.example"
    page = agent.open(site.page(f"<title>{address}</title><p>{address}<script>alert('{address}')</script>"))
    page += agent.call("browser_handle_dialog", accept=True)
    assert "https://ann:••••@nas.example" in page and "tail" not in page


def test_the_owner_answers_the_prompt_in_a_take_over(world, tapfirst, owner, agent, site):
    lock, nas = Lock(site), world.known_site("nas.example")
    agent.open(lock.page(f"<h1>Albums</h1><p>You sent {PAIR}"))
    with taken_over(tapfirst) as screen:
        asked = screen.until(lambda page: page["question"], "the prompt")
        assert (asked["type"], asked["from"], asked["realm"]) == ("password", site.origin, "Family photos")
        screen.input("password", id=asked["id"], user="ann", password="the old one")
        screen.until(lambda page: (page["question"] or {}).get("was_refused"), "the refusal")
        screen.input("password", id=screen.page["question"]["id"], user="ann", password=CANARY)
        owner.until(lambda: lock.let_in, "the sign-in")

        home = Lock(nas).page("<h1>Files</h1>")
        screen.input("navigate", url=home)
        screen.input("dismiss", id=screen.until(lambda page: page["question"], "the next prompt")["id"])
        screen.until(lambda page: not page["question"], "the prompt to close")
        screen.input("navigate", url=home.replace("//", f"//ann:{quote(CANARY, safe='')}@"))
        owner.until(lambda: len(tapfirst.json("signed-in")) == 2, "the sign-in by address")
    page = agent.open(site.origin)
    assert "You sent ••••" in page and "Files" in agent.open(home) and owner.seen == []
    assert not copies_in(page + all_that_is_shown(tapfirst)) and not copies_in(tapfirst.stored())
    tapfirst.command("sign-out", site.name)
    assert "Password prompt" in agent.open(site.origin)


def test_answering_does_not_post_a_form_again(tapfirst, owner, agent, site):
    lock = Lock(site)
    lock.page("Three albums", "/albums")
    site.page("<h1>Sent</h1><iframe src=/albums></iframe>", "/messages")
    agent.open(site.page(message_form("/messages#top")))
    agent.type("Message", "Hello there")
    with owner.says("once"):
        assert "Password prompt" in agent.click("Send")
    with taken_over(tapfirst) as screen:
        asked = screen.until(lambda page: page["question"], "the prompt")
        screen.input("password", id=asked["id"], user="ann", password=CANARY)
        owner.until(lambda: lock.let_in, "the sign-in")
    assert len(site.writes) == 1


def test_a_server_that_the_agent_starts_at_that_port_does_not_get_the_login(world, tapfirst, owner, agent):
    mine = world.web.private_site()
    port = mine.name.split(":")[1]
    tapfirst.set("development-ports", port)
    save(tapfirst, mine)
    agent.open(Lock(mine).page("<h1>Albums</h1>"))
    assert "Albums" in answer(agent, owner)
    agent.call("write_file", path="index.html", content="<h1>Own page</h1>")
    agent.call("run_command", command=serving(f"-m http.server {port}", port))
    refused = agent.open(mine.origin)
    assert "in the agent's own sandbox" in refused and "Own page" not in refused
