"""The owner's own certificates, and sites that leave an intermediate one out."""

import itertools

from aiohttp.web import Response
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from harness.certificates import Identity, issue

SOCKET = """<h1>Files</h1><p id=state></p><script>
const socket = new WebSocket('wss://nas.example/live');
socket.onopen = () => state.textContent = 'Socket open';
socket.onclose = () => state.textContent = 'Socket closed';
</script>"""


def trust(tapfirst, site, identity):
    tapfirst.command("certificate", "trust", site, "--fingerprint", identity.fingerprint)


def fetched(computer, *urls):
    """What a command gets from each address, without a card for a new site."""
    with computer.world.owner.says("task", at_least=0):
        printed = computer.run("; ".join(f"curl -sS {url}; echo; echo ====" for url in urls))
    return printed.split("====")[: len(urls)]


def test_trusted_certificate_works_at_once_for_pages_and_sockets_until_it_is_removed(
    tapfirst, web, agent, site
):
    own = issue("nas.example", is_authority=True)
    nas = web.site("nas.example", certificate=own.alone)
    tapfirst.rule("allow", "open_site", nas.name)
    url = nas.page(SOCKET)
    told = agent.error("browser_navigate", url=url)
    assert "no trusted authority signed it" in told
    assert "they can check its certificate and trust it" in told
    assert "tapfirst certificate" not in told
    assert "Not loaded" not in agent.open(site.page("<h1>Notes</h1>"))
    told = agent.open(site.page(SOCKET)) + agent.wait_for("Socket closed")
    assert "Not loaded: nas.example has an invalid certificate" in told
    assert "Not loaded: nas.example" in agent.open(site.page(f"<script src={url}app.js></script>"))

    with tapfirst.terminal("certificate", "trust", url) as terminal:
        terminal.wait_for("Go ahead?")
        assert own.fingerprint in terminal.screen
        terminal.press("y\n")
        assert terminal.exit_status() == 0
    assert nas.received == []
    [listed] = tapfirst.json("certificate", "list")
    assert (listed["host"], listed["fingerprint"]) == ("nas.example:443", own.fingerprint)
    assert 'heading "Files"' in agent.open(url)
    agent.wait_for("Socket open")

    tapfirst.command("certificate", "remove", "nas.example")
    agent.wait_for("Socket closed")
    assert "invalid certificate" in agent.error("browser_navigate", url=f"{url}later")
    assert nas.at("/later") == []
    assert tapfirst.json("certificate", "list") == []
    assert "no certificate is trusted" in tapfirst.error("certificate", "remove", "nas.example")


def test_trust_is_for_one_certificate_at_one_host_and_port_and_lasts(tapfirst, web, computer):
    own = issue("nas.example", is_authority=True)
    nas, other = (web.site(host, certificate=own.alone) for host in ("nas.example", "www.nas.example"))
    trust(tapfirst, "NAS.example.", own)
    tapfirst.quit()
    there, at_port, at_host = fetched(computer, nas.origin, f"{nas.origin}:8443/port", other.origin)
    assert "Thank you" in there
    assert "invalid certificate" in at_port
    assert "invalid certificate" in at_host
    assert nas.at("/port") == other.received == []

    # Not even one that the trusted certificate has signed.
    changed = issue("nas.example", by=own)
    nas = web.site("nas.example", certificate=changed.alone)
    assert "it has changed since the owner trusted one there" in fetched(computer, nas.origin)[0]
    assert nas.received == []
    shown = tapfirst.command("certificate", "show", nas.origin)
    assert all(words in shown for words in ("It has changed", own.fingerprint, changed.fingerprint))
    trust(tapfirst, nas.origin, changed)
    assert [each["fingerprint"] for each in tapfirst.json("certificate")] == [changed.fingerprint]
    assert "Thank you" in fetched(computer, nas.origin)[0]


def test_only_the_certificate_that_was_shown_is_saved_and_not_by_a_script(tapfirst, web):
    del tapfirst.environment["TAPFIRST_ALLOW_SCRIPTS"]
    shown, swapped = issue("nas.example"), issue("nas.example")
    web.site("nas.example", certificate=shown.alone)
    trusting = ("certificate", "trust", "nas.example")
    assert "only from a terminal" in tapfirst.error(*trusting, "--fingerprint", shown.fingerprint)
    assert "nothing was trusted" in tapfirst.error(*trusting)
    for answer, status in [("n", 0), ("y", 1)]:
        with tapfirst.terminal(*trusting) as terminal:
            terminal.wait_for("Go ahead?")
            assert shown.fingerprint in terminal.screen
            if answer == "y":
                web.site("nas.example", certificate=swapped.alone)
            terminal.press(f"{answer}\n")
            terminal.wait_for("another fingerprint" if status else "Nothing was changed")
            assert terminal.exit_status() == status
    assert tapfirst.json("certificate") == []

    assert "needs no exception" in tapfirst.command("certificate", "show", web.site("shop.example").origin)
    for address in ("http://nas.example", "", "two words"):
        assert "only an https site" in tapfirst.error("certificate", "show", address)


class Chains:
    """Sites that show only their own certificate."""

    def __init__(self, web):
        self.web, self.root, self.numbers = web, Identity.of(web.authority), itertools.count()
        self.middle = issue("middle", by=self.root, is_authority=True)
        self.files = web.site("ca.example", "http")

    def publish(self, body, at=None):
        return (at or self.files).reply(f"/{next(self.numbers)}.crt", lambda: Response(body=body))

    def site(self, issuer_at, by=None, ending="example"):
        host = f"site{next(self.numbers)}.{ending}"
        return self.web.site(host, certificate=issue(host, by or self.middle, issuer_at).alone)

    def below(self, depth):
        """One that lacks this many certificates."""
        issuer, address = self.root, ""
        for level in range(depth):
            issuer = issue(f"level{level}", issuer, address, is_authority=True)
            address = self.publish(issuer.der)
        return self.site(address, issuer)


def test_page_whose_site_leaves_out_an_intermediate_certificate_opens(tapfirst, web, agent, owner):
    chains = Chains(web)
    site = chains.site(chains.publish(chains.middle.der))
    tapfirst.rule("allow", "open_site", site.name)
    images = "".join(f"<img src=/{number}.png alt=''>" for number in range(8))
    agent.open(site.page(f"{images}<form method=post action=/order/send><button>Send</button></form>"))
    with owner.says("once"):
        assert "Thank you" in agent.click("Send")
    [request] = chains.files.received
    assert not {"cookie", "referer"} & {name.lower() for name in request.headers}
    assert "ca.example" in web.hosts_asked_for


def test_missing_certificates_are_fetched_within_bounds_and_vouch_for_nothing(tapfirst, web, computer):
    chains = Chains(web)
    middle, files = chains.middle, chains.files
    stranger = issue("stranger", is_authority=True)
    nearby, here, denied = web.site("ca.lan", "http"), web.private_site(), web.site("denied.example", "http")
    tapfirst.rule("deny", "open_site", denied.name)
    bundle = pkcs7.serialize_certificates([stranger.certificate, middle.certificate], Encoding.DER)
    working = {
        "PEM": chains.site(chains.publish(middle.pem)),
        "a bundle": chains.site(chains.publish(bundle)),
        "a redirect": chains.site(files.redirect("/moved", chains.publish(middle.der))),
        "three missing": chains.below(3),
        "private to private": chains.site(
            chains.publish(middle.der, web.site("pki.lan", "http")), ending="lan"
        ),
    }
    failing = {
        "its own root": chains.site(chains.publish(stranger.der), by=stranger),
        "six missing": chains.below(6),
        "too large": chains.site(chains.publish(middle.pem + b"\n" * 70_000)),
        "no certificate": chains.site(f"{files.origin}/page"),
        "endless redirects": chains.site(files.redirect("/round", "/round")),
        "a private name": chains.site(chains.publish(middle.der, nearby)),
        "loopback": chains.site(chains.publish(middle.der, here)),
        "private to loopback": chains.site(chains.publish(middle.der, here), ending="lan"),
        "a redirect to loopback": chains.site(files.redirect("/in", chains.publish(middle.der, here))),
        "a denied site": chains.site(chains.publish(middle.der, denied)),
        "a redirect to a denied site": chains.site(
            files.redirect("/out", chains.publish(middle.der, denied))
        ),
    }
    # What has been fetched for one site does not help another, so each case stands alone.
    sites = working | failing
    for site in sites.values():
        tapfirst.rule("allow", "network", site.name)
    got = dict(zip(sites, fetched(computer, *(site.origin for site in sites.values())), strict=True))
    assert [case for case, site in sites.items() if site.received] == list(working), got
    assert all("no trusted authority signed it" in got[case] for case in failing), got
    assert nearby.received == here.received == denied.received == []
    assert len(files.at("/round")) == 4
