"""The owner signs in at the agent's screen, and the agent carries on from there."""

import urllib.error
import urllib.parse
import urllib.request

import pytest

from harness.api import Api
from harness.identity import PASSWORD, USER
from harness.practice import DIRECT
from harness.screen import taken_over
from harness.waiting import until


def test_owner_signs_in_through_an_identity_provider_and_sign_out_ends_both(tapfirst, owner, agent, identity):
    provider, app = identity.provider, identity.app
    tapfirst.rule("allow", "open_site", app.name)
    assert "Sign in with Provider" in agent.open(f"{app.origin}/user/login")
    asking = agent.begin("ask_owner", question="Please sign in", take_over=True)
    owner.until(lambda: tapfirst.latest_task()["needs_owner"], "the request to take over")

    with taken_over(tapfirst) as screen:
        screen.input("navigate", url=identity.start)
        screen.arrives_at(f"{provider.origin}/user/login")
        screen.input("text", text=USER)
        screen.press("Tab", *PASSWORD, "Enter")
        screen.arrives_at(f"{provider.origin}/login/oauth/authorize")
        # A fragment gives its button the focus, wherever that is drawn.
        screen.input("navigate", url=screen.page["url"] + "#authorize-app")
        screen.until(lambda page: page["url"].endswith("#authorize-app"), "the button")
        screen.press("Enter")
        screen.arrives_at(app.origin)
    assert "handed it back" in agent.result(asking).text
    assert identity.has_signed_in and owner.seen == []
    assert {each["site"] for each in tapfirst.json("signed-in")} == {provider.name, app.name}

    agent.open(f"{app.origin}/alice/garden")
    with owner.says("once") as cards:
        agent.click("Star")
    assert (len(cards), app.values("SELECT count(*) FROM star")) == (1, [1])
    assert PASSWORD.encode() not in tapfirst.stored()

    tapfirst.rule("allow", "open_site", provider.name)
    assert "/user/login" not in agent.open(f"{provider.origin}/user/settings").splitlines()[0]
    tapfirst.command("sign-out")
    assert tapfirst.json("signed-in") == []
    assert f"URL: {app.origin}/user/login" in agent.open(f"{app.origin}/user/settings")
    assert f"URL: {provider.origin}/user/login" in agent.click("Sign in with Provider", "link")


def test_owners_file_goes_only_to_the_chooser_that_they_saw_and_under_a_plain_name(tapfirst, agent, site):
    upload = "fetch('/up/' + files[0].name, {method: 'PUT', body: files[0]})"
    agent.open(site.page(f"<input type=file style='width: 200px; height: 200px' onchange=\"{upload}\">"))
    token, task = Api(tapfirst).token, tapfirst.latest_task()["id"]

    def give(**changes):
        query = urllib.parse.urlencode({"name": "a.txt", "size": 3, "index": 0, "count": 1, **changes})
        url = f"{tapfirst.origin}/api/tasks/{task}/screen/file?{query}"
        DIRECT.open(urllib.request.Request(url, b"Tea", {"Authorization": f"Bearer {token}"})).close()

    def refusal(**changes):
        with pytest.raises(urllib.error.HTTPError) as refused:
            give(**changes)
        return refused.value.read().decode()

    assert "take over the screen first" in refusal(chooser=1)
    with taken_over(tapfirst) as screen:
        screen.click(90, 90)
        chooser = screen.until(lambda page: page["question"], "the file chooser")["id"]
        for changes, problem in [
            ({"chooser": chooser + 1}, "no longer asking"),
            ({"name": "../a.txt"}, "no slash"),
            ({"size": 2**30 + 1}, "over 1024 MB"),
            ({"size": 4}, "did not arrive"),
            ({"count": 2}, "only one file"),
        ]:
            assert problem in refusal(**{"chooser": chooser, **changes})
        give(chooser=chooser)
        until(lambda: site.writes, "the upload")
    assert [(write.path, write.body) for write in site.writes] == [("/up/a.txt", b"Tea")]
    tapfirst.command("stop")
    until(lambda: not list(tapfirst.data.glob(".tmp-upload-*")), "the copy to be deleted")


def test_take_over_ends_with_the_browser(tapfirst, agent, site):
    agent.open(site.page("Hello"))
    with taken_over(tapfirst):
        assert tapfirst.latest_task()["taken_over"]
        tapfirst.command("sign-out")
        until(lambda: "taken_over" not in tapfirst.latest_task(), "the take-over to end")
    assert "Hello" in agent.open(site.origin)
