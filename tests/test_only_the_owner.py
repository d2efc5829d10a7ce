"""Nobody but the owner can answer a card or widen what agents may do."""

import http.client

import pytest

from harness.pages import message_form, send


def status(tapfirst, path, method="GET", **headers):
    tapfirst.start()
    connection = http.client.HTTPConnection(tapfirst.origin.removeprefix("http://"))
    connection.request(method, path, headers=headers)
    return connection.getresponse().status


def test_web_app_loads_but_the_api_needs_a_sign_in(tapfirst):
    assert status(tapfirst, "/") == 200
    for method, path in [("GET", "/api/cards"), ("POST", "/api/stop"), ("POST", "/mcp")]:
        assert status(tapfirst, path, method) == 401
        assert status(tapfirst, path, method, Authorization="Bearer a-guess") == 401


@pytest.mark.parametrize("header", [{"Host": "rebound.example"}, {"Origin": "https://other.example"}])
def test_foreign_host_or_origin_is_refused_on_every_path(tapfirst, header):
    assert {status(tapfirst, path, **header) for path in ("/", "/api/cards", "/mcp", "/nowhere")} == {403}


def test_agents_browser_cannot_reach_tapfirst_even_if_a_rule_allows_it(world, tapfirst, agent):
    site = world.known_site("notes.example", "http")
    for origin in (tapfirst.origin, tapfirst.origin.replace("127.0.0.1", "localhost")):
        tapfirst.rule("allow", "open_site", origin)
        assert "tapfirst itself" in agent.open(origin)
        assert "tapfirst itself" in agent.open(site.redirect("/away", origin))
        assert "tapfirst itself" in agent.open(site.page(f"<iframe src={origin}></iframe>"))


@pytest.fixture
def guarded(world, site):
    """A server that was started without leave for scripts, although its clients claim to have it."""
    tapfirst = world.tapfirst
    tapfirst.quit()
    del tapfirst.environment["TAPFIRST_ALLOW_SCRIPTS"]
    tapfirst.start()
    tapfirst.environment["TAPFIRST_ALLOW_SCRIPTS"] = "1"
    return tapfirst


def test_script_can_narrow_but_not_widen(guarded):
    [allowing] = guarded.json("rule", "list")
    guarded.rule("deny", "send", "notes.example")
    guarded.set("web", "always-ask")
    [_, denying] = guarded.json("rule", "list")
    for widening in [
        ("rule", "add", "allow", "--kind", "send"),
        ("rule", "remove", denying["id"]),
        ("settings", "set", "web", "ask-for-some"),
        ("settings", "set", "development-ports", "8000"),
        ("sign-in", "notes.example"),
        (),
    ]:
        result = guarded.attempt(*widening)
        assert result.returncode != 0, widening
        assert "terminal" in result.stderr
        assert "sign-in=" not in result.stdout
    guarded.command("rule", "remove", allowing["id"])
    assert guarded.json("rule", "list") == [denying]


def test_yes_counts_only_from_a_terminal_but_a_script_can_deny(guarded, world, owner, site):
    agent, url = world.connect(), site.page(message_form())
    with owner.says("deny"):
        denial = send(agent, url)
    assert "tapfirst answer" not in denial + str(agent.tools())

    agent.type("Message", "Hello")
    sending = agent.begin_click("Send")
    card = owner.next_card()
    for answer in ("once", "task", "always"):
        assert "terminal" in guarded.error("answer", card["id"], answer)
    assert site.writes == []

    with guarded.terminal("answer", card["id"], "once") as terminal:
        assert terminal.exit_status() == 0
    assert "Thank you" in agent.result(sending).text
    assert len(site.writes) == 1
