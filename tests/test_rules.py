"""The owner's own rules and settings."""

import pytest

from harness.owner import reasons
from harness.pages import DELETE_FORM, ORDER_FORM, UPLOAD_FORM, message_form, send


def test_strictest_rule_wins(tapfirst, agent, owner, site):
    url = site.page(message_form())
    tapfirst.rule("allow", "send", f"{site.origin}/any/pasted?address")
    send(agent, url)
    assert len(site.writes) == 1

    tapfirst.rule("ask", "send", site.name)
    with owner.says("once") as cards:
        send(agent, url)
    assert [(reasons(card), card["answers"]) for card in cards] == [(["rule"], ["once", "deny"])]

    tapfirst.rule("deny", "send", site.name)
    assert "a rule of the owner's denies it" in send(agent, url)
    assert len(site.writes) == 2


def test_deny_rule_overrules_a_grant(tapfirst, agent, owner, site):
    url = site.page(message_form())
    with owner.says("task"):
        send(agent, url)
    tapfirst.command("rule", "add", "deny", "--kind", "send")
    assert "denies it" in send(agent, url)
    assert len(site.writes) == 1


def test_allowing_sends_allows_neither_deletes_nor_purchases(tapfirst, agent, owner, site):
    tapfirst.rule("allow", "send", site.name)
    with owner.says("deny", at_least=2) as cards:
        agent.open(site.page(DELETE_FORM))
        agent.click("Delete note")
        agent.open(site.page(ORDER_FORM, "/checkout"))
        agent.click("Place order")
    assert [card["kind"] for card in cards] == ["delete", "purchase"]
    assert site.writes == []


def test_rule_can_be_narrowed_by_recipient(tapfirst, agent, owner, site):
    tapfirst.rule("allow", "send", site.name, "--recipient", "@work.example")
    send(agent, site.page(message_form(to="bob@work.example")))
    with owner.says("deny"):
        send(agent, site.page(message_form(to="bob@home.example")))
    assert [write.fields["to"] for write in site.writes] == ["bob@work.example"]


def test_rule_can_be_narrowed_by_file_type(tapfirst, agent, site):
    tapfirst.rule("allow", "send", site.name)
    tapfirst.rule("deny", "send", site.name, "--file-type", "pdf")
    for name in ("taxes.PDF", "recipe.txt"):
        (tapfirst.home / name).write_text(name)
        agent.open(site.page(UPLOAD_FORM))
        agent.click("Attachment")
        agent.call("browser_file_upload", paths=[str(tapfirst.home / name)])
        agent.click("Upload")
    [write] = site.writes
    assert b"recipe.txt" in write.body


def test_rule_can_refuse_purchases_over_an_amount(tapfirst, agent, owner, site):
    tapfirst.rule("deny", "purchase", site.name, "--over", "30 EUR")
    agent.open(site.page(ORDER_FORM))
    assert "denies it" in agent.click("Place order")
    agent.open(site.page(ORDER_FORM.replace("39.95", "24.50")))
    with owner.says("once"):
        agent.click("Place order")
    assert len(site.writes) == 1


@pytest.mark.parametrize("kind", ["purchase", "maybe_purchase", "secret", "desktop"])
def test_rule_that_could_never_take_effect_is_refused(tapfirst, kind):
    assert "always ask" in tapfirst.error("rule", "add", "allow", "--kind", kind)
    assert tapfirst.json("rule", "list") == []


def test_always_ask_sets_allow_rules_aside_and_asks_for_each_new_site(tapfirst, web, agent, owner, site):
    linked = web.site("linked.example")
    url = site.page(message_form() + f"<a href={linked.page('<h1>Linked</h1>')}>More</a>")
    tapfirst.rule("allow", "send", site.name)
    tapfirst.set("web", "always-ask")

    with owner.says("task") as cards:
        agent.open(url)
        agent.click("More", role="link")
    assert [(card["site"], card["answers"]) for card in cards] == [
        (site.name, ["task", "deny"]),
        (linked.name, ["task", "deny"]),
    ]
    with owner.says("deny") as cards:
        send(agent, url)
    assert [(card["kind"], card["answers"]) for card in cards] == [("send", ["once", "deny"])]

    tapfirst.set("web", "ask-for-some")
    send(agent, url)
    assert len(site.writes) == 1


def test_deny_rule_for_a_site_stops_addresses_links_redirects_and_subresources(tapfirst, web, agent, site):
    banned, assets = web.site("cdn.banned.example"), web.site("assets.example")
    tapfirst.rule("deny", "open_site", "banned.example")
    page = f"""<img src={banned.origin}/picture><script src={banned.origin}/script></script>
    <iframe src={banned.origin}/frame></iframe><img src={site.redirect("/picture", banned.origin)}>
    <script>new WebSocket('wss://{banned.name}/socket')</script><img src={assets.origin}/picture>
    <a href={banned.origin}>Direct</a> <a href={site.redirect("/away", banned.origin)}>Roundabout</a>"""

    assert "denies it" in agent.open(banned.origin)
    agent.open(site.page(page))
    for link in ("Direct", "Roundabout"):
        assert "denies it" in agent.click(link, role="link")
    tapfirst.quit()
    assert banned.name not in web.hosts_asked_for
    assert assets.at("/picture")


def test_development_site_takes_everything_in_an_empty_profile(world, tapfirst, web, agent, owner, site):
    mine = web.private_site()
    with owner.says("once"):
        agent.open(mine.page("<script>document.cookie = 'session=real; max-age=1000'</script>"))
    agent.close()
    tapfirst.set("development-ports", mine.name.split(":")[1])
    mine.received.clear()

    agent = world.connect()
    for _ in range(2):
        agent.open(mine.page(ORDER_FORM, "/checkout"))
        assert "Thank you" in agent.click("Place order")
    assert len(mine.writes) == 2
    assert not any("Cookie" in each.headers for each in mine.received)

    with owner.says("deny"):
        send(agent, mine.page(message_form(f"{site.origin}/messages"), "/contact"))
    assert site.writes == []
