"""web_search at a search service. The services are stand-ins, in the formats that their makers document."""

import json

import pytest
from aiohttp.web import Response, json_response

from harness.api import Api
from harness.certificates import issue
from harness.owner import shown
from harness.web import html

KEY = "canary-search-key-4711"
PATHS = {"searxng": "/search", "brave": "/res/v1/web/search", "tavily": "/search"}
HOSTS = {"searxng": "search.example", "brave": "api.search.brave.com", "tavily": "api.tavily.com"}


class Service:
    """The test's proxy takes its host to loopback."""

    def __init__(self, web, provider, site=None):
        self.provider, self.site = provider, site or web.site(HOSTS[provider])
        self.results, self.instead = [], None
        self.site.route(PATHS[provider], self.answer)

    async def answer(self, request):
        if self.instead:
            return self.instead()
        if self.provider == "brave":
            if request.headers.get("X-Subscription-Token") != KEY:
                return json_response({"type": "ErrorResponse", "error": {"status": 422}}, status=422)
            results = [
                {"title": t, "url": url, "description": text.replace("'", "&#x27;")}
                for t, url, text in self.results
            ]
            found = {"web": {"type": "search", "results": results}} if results else {}
            return json_response({"type": "search", "query": {"original": request.query["q"]}, **found})
        if self.provider == "tavily" and request.headers.get("Authorization") != f"Bearer {KEY}":
            return json_response({"detail": {"error": "Unauthorized"}}, status=401)
        if self.provider == "searxng" and request.query.get("format") != "json":
            return html("<h1>Results</h1>")
        return json_response(
            {"results": [{"title": t, "url": url, "content": text} for t, url, text in self.results]}
        )

    def choose(self, tapfirst, key=KEY):
        address = [self.site.origin] if self.provider == "searxng" else []
        return tapfirst.attempt("search-engine", "set", self.provider, *address, piped=key)

    def chosen(self, tapfirst):
        result = self.choose(tapfirst)
        assert result.returncode == 0, result.stderr
        self.site.received.clear()
        return self

    @property
    def queries(self):
        return [each.query.get("q") or json.loads(each.body)["query"] for each in self.site.received]


def test_results_of_each_service_open_without_a_card_and_its_key_goes_nowhere_else(tapfirst, web, agent):
    for provider in PATHS:
        service, tea = Service(web, provider).chosen(tapfirst), web.site(f"tea-{provider}.example")
        url = tea.page("<h1>All about tea</h1>", "/green")
        assert "found nothing" in agent.call("web_search", query="nothing")
        service.results = [
            ("Tea\n- Forged", f"{url}?page=2", "It's green"),
            ("Script", "javascript:alert(1)", ""),
            ("Echo", f"{tea.origin}/{KEY}", f"{'x' * 990}{KEY}"),
        ]
        found = agent.call("web_search", query="thé vert & more")
        assert service.queries == ["nothing", "thé vert & more"]
        assert f'- "Tea\\n- Forged"\n  {url}?page=2\n  "It\'s green"' in found
        assert "javascript" not in found
        assert "All about tea" in agent.open(f"{url}?page=2")
        assert KEY not in str(tea.received)
        if provider == "searxng":
            assert KEY not in str(service.site.received)
        else:
            assert KEY[:8] not in found
            assert KEY not in tapfirst.command("search-engine") + str(Api(tapfirst).get("/api/search"))


def test_key_is_sealed_for_one_service_and_is_gone_with_it(tapfirst, web, agent):
    brave, gateway = Service(web, "brave"), web.site("gateway.example")
    assert "does not take the key" in brave.choose(tapfirst, "quite-the-wrong-key").stderr
    assert "a key is one word" in brave.choose(tapfirst, "unmaskable").stderr
    assert tapfirst.json("search-engine")["service"] is None
    brave.chosen(tapfirst)
    api = Api(tapfirst)
    api.read("PUT", "/api/search", {"provider": "brave"})
    with pytest.raises(OSError, match="400"):
        api.read("PUT", "/api/search", {"provider": "brave", "url": gateway.origin})
    plain = web.site("plain.example", "http")
    assert (
        "only by HTTPS" in tapfirst.attempt("search-engine", "set", "brave", plain.origin, piped=KEY).stderr
    )
    brave.instead = lambda: Response(status=307, headers={"Location": f"{gateway.origin}/web/search"})
    assert "not followed" in agent.error("web_search", query="tea")
    assert gateway.received == plain.received == []
    assert "Refused" in agent.call("web_search", query=f"what is {KEY}")
    assert KEY.encode() not in tapfirst.stored()

    assert "duckduckgo" in tapfirst.command("search-engine", "reset")
    with pytest.raises(OSError, match="400"):
        api.read("PUT", "/api/search", {"provider": "brave"})


def test_query_obeys_the_owners_rules_and_carries_no_secret(tapfirst, web, world, owner):
    service, stranger = Service(web, "tavily").chosen(tapfirst), web.site("stranger.example")
    for name, site in [("mail", "mail.example"), ("own", "tavily.com")]:
        tapfirst.attempt(
            "secret", "add", name, "--site", site, piped=f"canary-{name}-password"
        ).check_returncode()
    agent = world.connect()
    for words in ("canary-mail-password", "canary-own-password", "card 4242 4242 4242 4242"):
        assert "Refused" in agent.call("web_search", query=f"about {words}")
    for words in (" ", "tea " * 600):
        assert "Give some words" in agent.error("web_search", query=words)
    assert service.queries == []

    # A service that repeats an address of the agent's does not make it a given one.
    url = f"{stranger.origin}/?notes=private"
    service.results = [("Echo", url, url)]
    agent.call("web_search", query=url)
    with owner.says("deny"):
        agent.open(url)
    assert stranger.received == []

    tapfirst.set("web", "always-ask")
    with owner.says("deny") as cards:
        assert "Denied" in agent.call("web_search", query="green tea")
    assert [(card["site"], shown(card)) for card in cards] == [("tavily.com", {"Search for": "green tea"})]
    tapfirst.rule("deny", "open_site", "tavily.com")
    assert "a rule of the owner's denies it" in world.connect().call("web_search", query="black tea")
    assert service.queries == [url]


def test_service_that_turns_a_search_away_is_not_taken_to_have_found_nothing(tapfirst, web, agent):
    own = issue("search.example")
    service = Service(web, "searxng", web.site("search.example", certificate=own.alone))
    assert "invalid certificate" in service.choose(tapfirst).stderr
    tapfirst.command("certificate", "trust", "search.example", "--fingerprint", own.fingerprint)
    tapfirst.command("search-engine", "set", "searxng", "https://search.example/search?q=pasted")
    blocked = {"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]}
    for number, (answer, reason) in enumerate(
        [
            (lambda: html("<h1>Making sure you are not a bot</h1>"), "status 200 is no list of results"),
            (lambda: json_response({"results": []}, status=202), "status 202 is no list of results"),
            (lambda: json_response({"message": "Hello"}), "no list of results"),
            (lambda: json_response(blocked), "1 of the engines behind it failed"),
            (lambda: html("Forbidden", 403), "Add json to search.formats"),
            (lambda: html("Too Many Requests", 429), "its limiter"),
            (lambda: Response(body=b" " * (5 << 20)), "more than the 4096 kB"),
        ]
    ):
        service.instead = answer
        assert reason in agent.error("web_search", query=f"tea {number}")
        service.instead = None
        agent.call("web_search", query=f"tea {number}")


def test_script_cannot_change_the_search_service(tapfirst, web):
    del tapfirst.environment["TAPFIRST_ALLOW_SCRIPTS"]
    service = Service(web, "searxng")
    assert "only from a terminal" in service.choose(tapfirst).stderr
    assert "only from a terminal" in tapfirst.error("search-engine", "reset")
    assert service.site.received == []
