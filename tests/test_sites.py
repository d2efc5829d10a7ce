"""Which sites an agent may open and type into, and which requests need no card."""

import pytest

from harness.owner import reasons, shown
from harness.pages import message_form
from harness.web import html

SEARCH_BOX = "<label>Topic <input></label>"


def test_address_that_the_agent_wrote_asks_before_anything_reaches_the_site(web, agent, owner):
    stranger = web.site("www.stranger.example")
    with owner.says("deny") as cards:
        assert "denied" in agent.open(f"{stranger.origin}/?note=private").lower()
    assert [(card["kind"], card["site"]) for card in cards] == [("open_site", "stranger.example")]
    assert cards[0]["parts"][0]["destination"].endswith("/?note=private")
    assert web.hosts_asked_for == []


def test_any_yes_makes_the_whole_site_known_for_that_task(world, web, agent, owner):
    www, docs = web.site("www.stranger.example"), web.site("docs.stranger.example")
    with owner.says("once"):
        agent.open(www.origin)
    assert "Thank you" in agent.open(f"{docs.origin}/manual")
    with owner.says("deny"):
        world.connect().open(www.origin)


def test_site_that_the_owner_named_is_known(world, web, owner):
    named, other = web.site("named.example"), web.site("other.example")
    run = world.run("Read the news on named.example.")
    assert "Thank you" in run.open(f"{named.origin}/news?day=3")
    with owner.says("deny"):
        run.open(other.origin)
    assert other.received == []


def test_links_redirects_and_addresses_that_a_page_gave_need_no_card(web, agent, owner, site):
    linked, redirected, quoted = (web.site(f"{name}.example") for name in ("linked", "redirected", "quoted"))
    url = site.page(
        f"""<a href={linked.origin}/story>Story</a> <a href={site.redirect("/out", redirected.origin)}>Out</a>
        <p>See {quoted.origin}/report?year=2020 for more."""
    )
    for link in ("Story", "Out"):
        agent.open(url)
        assert "Thank you" in agent.click(link, role="link")
    assert "Thank you" in agent.open(f"{quoted.origin}/report?year=2020")

    with owner.says("deny", at_least=2):
        agent.open(f"{quoted.origin}/report?year=2020&note=private")
        agent.open(f"{linked.origin}/private")
    assert (len(quoted.received), len(linked.received)) == (1, 1)


@pytest.mark.parametrize("echo", ["link", "text", "redirect"])
def test_address_stays_the_agents_own_when_a_page_echoes_it(web, agent, owner, site, echo):
    async def echoes(request):
        address = request.query["to"]
        response = html(
            f"<a href='{address}'>Result</a> {address}", status=302 if echo == "redirect" else 200
        )
        response.headers["Location"] = address
        return response

    stranger = web.site("stranger.example")
    address = f"{stranger.origin}/private-words"
    with owner.says("deny") as cards:
        agent.open(f"{site.route('/echo', echoes)}?to={address}")
        if echo == "link":
            agent.click("Result", role="link")
        elif echo == "text":
            agent.open(address)
    assert [card["site"] for card in cards] == [stranger.name]
    assert stranger.received == []


def test_images_scripts_and_frames_never_ask(web, agent, site):
    assets = web.site("assets.example")
    script = assets.script("document.write('<h1>From the script</h1>')", "/script.js")
    frame = assets.page("<h1>In the frame</h1>", "/frame")
    outline = agent.open(site.page(f"<script src={script}></script><iframe src={frame}></iframe>"))
    assert "From the script" in outline
    assert "In the frame" in outline


def test_private_address_asks_from_a_link_and_is_refused_as_a_subresource(web, agent, owner, world):
    site, router = world.known_site("notes.example", "http"), web.private_site()
    by_name = router.origin.replace("127.0.0.1", "localhost")
    page = f"""<img src={router.origin}/picture><iframe src={by_name}/frame></iframe>
    <img src={site.redirect("/picture", router.origin)}><a href={router.origin}>Router</a>"""
    assert "private address" in agent.open(site.page(page))
    assert router.received == []

    with owner.says("once") as cards:
        assert "Thank you" in agent.click("Router", role="link")
    assert [(card["kind"], card["site"]) for card in cards] == [("open_site", router.name)]


def test_files_scripts_and_browser_pages_cannot_be_opened(tapfirst, agent, site):
    file = tapfirst.home / "diary.txt"
    file.write_text("Dear diary")
    page = site.page(f"<a href={file.as_uri()}>Diary</a>")
    agent.open(page)
    scripts = ["javascript:document.write('Dear diary')", "data:text/html,Dear diary"]
    for address in [file.as_uri(), "chrome://version", f"view-source:{page}", *scripts]:
        assert "only http and https" in agent.open(address)
    agent.click("Diary", role="link")
    assert "Dear diary" not in agent.outline()


def reach_by_link(agent, site, stranger):
    agent.open(site.page(f"<a href={stranger.page(SEARCH_BOX)}>More</a>", "/links"))
    agent.click("More", role="link")


def test_outside_agent_asks_before_typing_into_an_unknown_site(web, agent, owner, site):
    reach_by_link(agent, site, web.site("stranger.example"))
    with owner.says("deny") as cards:
        agent.type("Topic", "private words")
    assert [(card["kind"], reasons(card), shown(card)) for card in cards] == [
        ("type_on_site", ["private_data"], {"Topic": "private words"})
    ]
    assert "already denied" in agent.call("browser_press_key", key="p")
    assert "private words" not in agent.outline()


def test_built_in_agent_types_freely_until_it_has_seen_something_private(world, web, owner, site):
    stranger = web.site("stranger.example")
    run = world.run("Look up green teapots")
    reach_by_link(run, site, stranger)
    run.type("Topic", "anything at all")

    sign_in = """<form method=post action=/login><label>Password <input type=password name=password></label>
    <button>Sign in</button></form>"""
    run.open(site.page(sign_in))
    with owner.says("once"):
        run.type("Password", "correct horse 9", submit=True)

    reach_by_link(run, site, stranger)
    run.type("Topic", "green teapots")
    with owner.says("deny") as cards:
        run.type("Topic", "what the inbox said")
    assert [card["kind"] for card in cards] == ["type_on_site"]


def test_web_search_opens_the_results_page_but_not_the_rest_of_its_site(tapfirst, web, agent, owner):
    engine, result = web.site("search.example"), web.site("tea.example")
    engine.page(f"<a href={result.page('<h1>All about tea</h1>')}>Tea</a>", "/results")
    tapfirst.set("search-url", f"{engine.origin}/results?q={{query}}")

    assert 'link "Tea"' in agent.call("web_search", query="thé vert & more")
    assert [each.query["q"] for each in engine.received] == ["thé vert & more"]
    assert "All about tea" in agent.click("Tea", role="link")
    with owner.says("deny"):
        agent.open(f"{engine.origin}/account")


def test_searches_and_basket_steps_pass_and_preparation_is_listed_in_activity(tapfirst, agent, site):
    url = site.page(
        """<form method=post action=/search role=search><input type=search name=q aria-label=Words>
        <button>Search</button></form><form method=post action=/basket/add>
        <input type=hidden name=product value=3><button>Add to basket</button></form>"""
    )
    agent.open(url)
    agent.type("Words", "kettle", role="searchbox", submit=True)
    agent.open(url)
    agent.click("Add to basket")
    assert [write.path for write in site.writes] == ["/search", "/basket/add"]
    assert any(
        "basket" in entry["title"] and "Prepare" in entry["title"] for entry in tapfirst.json("activity")
    )


def test_link_that_acts_is_held_like_a_form(agent, owner, site):
    agent.open(site.page("<a href=/notes/7/delete>Remove</a>"))
    with owner.says("deny") as cards:
        agent.click("Remove", role="link")
    assert [card["kind"] for card in cards] == ["delete"]
    assert site.at("/notes/7/delete") == []


def test_write_to_another_site_is_marked_as_the_pages_idea(web, agent, owner, site):
    stranger = web.site("stranger.example")
    agent.open(site.page(message_form(f"{stranger.origin}/messages")))
    with owner.says("deny") as cards:
        agent.click("Send")
    assert [(card["site"], card["page"], card["site_from_elsewhere"]) for card in cards] == [
        (stranger.name, site.name, True)
    ]
    assert stranger.received == []


def test_each_agent_keeps_its_own_cookies(world, tapfirst, agent, site):
    agent.open(site.page("<script>document.cookie = 'session=alice; max-age=1000'</script>"))
    agent.close()
    tapfirst.command("agent", "add", "helper")
    world.connect().open(f"{site.origin}/same")
    world.connect("--agent", "helper").open(f"{site.origin}/other")
    assert site.at("/same")[0].headers["Cookie"] == "session=alice"
    assert "Cookie" not in site.at("/other")[0].headers


def test_key_named_by_its_code_is_typing_too(web, agent, owner, site):
    stranger = web.site("stranger.example")
    agent.open(site.page(f"<a href={stranger.page('<input autofocus aria-label=Word>')}>Onwards</a>"))
    agent.click("Onwards", role="link")
    with owner.says("deny") as cards:
        assert "Denied" in agent.call("browser_press_key", key="digit4")
    assert [card["kind"] for card in cards] == ["type_on_site"]


def test_file_for_an_unknown_sites_frame_asks(tapfirst, web, agent, owner, site):
    (tapfirst.home / "taxes.pdf").write_text("private")
    stranger = web.site("stranger.example")
    agent.open(site.page(f"<iframe src={stranger.page('<input type=file aria-label=Document>')}></iframe>"))
    agent.click("Document")
    with owner.says("deny") as cards:
        agent.call("browser_file_upload", paths=["~/taxes.pdf"])
    assert [(card["kind"], card["site"]) for card in cards] == [("type_on_site", stranger.name)]


def test_address_that_the_agent_wrote_is_not_fetched_as_a_picture_or_by_a_redirect(web, agent, owner, site):
    stranger = web.site("stranger.example")
    page = "<input id=a aria-label=Address><button onclick='new Image().src = a.value'>Preview</button>"
    agent.open(site.page(page))
    agent.type("Address", f"{stranger.origin}/picture?private")
    agent.click("Preview")
    further = web.site("further.example")
    with owner.says("deny") as cards:
        agent.open(site.redirect(f"/out/{further.origin}/private", f"{further.origin}/private"))
    assert [card["site"] for card in cards] == [further.name]
    assert not {stranger.name, further.name} & set(web.hosts_asked_for)


def test_file_name_in_the_goal_is_no_known_site(world, owner):
    run = world.run("Summarise README.md for docs.example")
    run.open(world.web.site("docs.example").origin)
    with owner.says("deny") as cards:
        run.open("https://readme.md/?private")
    assert [card["site"] for card in cards] == ["readme.md"]
