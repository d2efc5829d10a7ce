"""The agent's Chromium runs in its ordinary mode."""

from harness.pages import message_form


def test_pages_are_asked_for_in_the_owners_language(world, tapfirst):
    tapfirst.environment["LANG"] = "de_AT.UTF-8"
    site = world.known_site("notes.example")
    world.connect().open(site.page("Hallo", "/first"))
    assert "like nl-BE" in tapfirst.error("settings", "set", "languages", "Dutch")
    tapfirst.set("languages", "nl_BE, en")
    tapfirst.command("sign-out")
    world.connect().open(site.page("Hallo", "/second"))
    asked = [site.at(path)[0].headers["Accept-Language"] for path in ("/first", "/second")]
    assert asked == ["de-AT,de;q=0.9", "nl-BE,nl;q=0.9,en;q=0.8"]


def test_network_hears_only_of_the_sites_that_pages_name(agent, owner, site, tapfirst, web):
    agent.open(site.page(message_form()))
    agent.type("Message", "Helo wrld")
    with owner.says("once"):
        agent.click("Send")
    agent.call("browser_close")
    agent.open(site.origin + "/again")
    tapfirst.quit()
    assert set(web.hosts_asked_for) == {"notes.example"}
    assert [each.path for each in site.received] == ["/", site.writes[0].path, "/again"]


def test_page_stays_usable_after_asking_for_a_window_the_pointer_or_a_picker(agent, site):
    deeds = [
        "documentPictureInPicture.requestWindow()",
        "document.body.requestPointerLock()",
        "new EyeDropper().open()",
        "showDirectoryPicker()",
        "document.documentElement.requestFullscreen()",
    ]
    buttons = [
        f"""<button onclick="(async () => {deed})().finally(() => this.after('Over {n}'))">Ask {n}</button>"""
        for n, deed in enumerate(deeds)
    ]
    agent.open(site.page("".join(buttons) + "<a href=/next>Next</a>"))
    for n in range(len(deeds)):
        agent.click(f"Ask {n}")
        agent.wait_for(f"Over {n}")
    assert "Thank you" in agent.click("Next", "link")
