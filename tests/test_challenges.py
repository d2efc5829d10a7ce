"""Challenges, passkeys and refusals. The pages are stand-ins, in the shapes that common services have."""

import pytest

from harness.agent import ref_in
from harness.pages import TELLING, heard, message_form
from harness.screen import taken_over
from harness.web import html

BOX = f"""{TELLING}<body style="margin: 0">
<div role=checkbox tabindex=0 aria-checked=false style="height: 70px"
onclick="this.ariaChecked = true; tell('ticked')" onkeydown="tell('key')">Nisem stroj</div>"""
BADGE = "protected by reCAPTCHA <a href=/privacy>Privacy</a> <a href=/terms>Terms</a>"
CHECK = "<h1>notes.example</h1><p>Checking your browser before you go on."
DUCKS = """<h1>Unfortunately, bots use this search engine too.</h1><p>Please complete the following challenge
to confirm this search was made by a human.<p>Select all squares containing a duck:
<label><input type=checkbox onclick="tell('duck')">1</label><button>Submit</button><a href=/help>Help</a>"""
PROSE = "<p>" + "Sites have long tried to tell their readers from programs, with mixed success. " * 20
ASK = """<script>const publicKey = {challenge: new Uint8Array(16), rp: {name: 'Notes'}, pubKeyCredParams: [],
user: {id: new Uint8Array(8), name: 'ann', displayName: 'Ann'}};
const ask = (how, more) => navigator.credentials[how]({publicKey, ...more})
  .catch(error => document.body.append(error.name + ': use your password'))</script>"""


def frame(url, title=""):
    return f'<iframe src="{url}" title="{title}" style="display: block; border: 0; height: 78px"></iframe>'


def barrier(tapfirst):
    task = tapfirst.latest_task()
    assert task["needs_owner"] or "barrier" not in task
    return task.get("barrier", {}).get("obstacle")


def test_widget_takes_no_input_of_the_agents_and_the_owner_is_asked_once_it_matters(
    tapfirst, web, agent, site
):
    checks = web.site("checks.example")
    page = agent.open(site.page(frame(checks.page(BOX, "/recaptcha/api2/anchor")) + message_form()))
    assert "has a challenge for people" in page and barrier(tapfirst) is None

    assert "wants a person" in agent.type("Message", "Hello") and barrier(tapfirst) == "challenge"
    box = ref_in(page, "checkbox", "Nisem stroj")
    assert "challenge for people" in agent.error("browser_click", target=box)
    assert "challenge for people" in agent.error("browser_click", target="40,40")
    agent.call("browser_press_key", key="Shift+Tab")
    assert "challenge for people" in agent.error("browser_press_key", key="Space")
    assert heard(checks) == [] and len(tapfirst.events("barred")) == 1

    with taken_over(tapfirst) as screen:
        screen.click(40, 40)
        screen.until(lambda _: "ticked" in heard(checks), "the owner's tick")
    assert barrier(tapfirst) is None
    assert "challenge" not in agent.outline() and barrier(tapfirst) is None


def test_built_in_agent_is_told_and_only_the_owner_hears_of_the_command(world, tapfirst, site):
    agent = world.run("Read my notes at notes.example")
    page = agent.open(site.page(TELLING + DUCKS))
    assert "wants a person" in page and barrier(tapfirst) == "challenge"
    said = [page, agent.call("browser_click", target=ref_in(page, "checkbox", "1"))]
    assert "Not done" in said[-1]
    said.append(agent.click("Help", "link"))
    assert barrier(tapfirst) is None and heard(site) == []
    assert agent.finish() == 0
    assert "tapfirst sign-in notes.example" in agent.output and "sign-in" not in "".join(said)


def test_outside_agent_can_wait_for_the_owner_or_hear_their_reply(tapfirst, owner, agent, site):
    url = site.reply(
        "/", lambda: html("<h1>Access denied</h1>We believe you are using automation tools.", 403)
    )
    assert "turn automated browsers away" in agent.open(url) and barrier(tapfirst) == "refusal"
    asking = agent.begin("ask_owner", question="The site turns me away.")
    task = owner.until(lambda: "question" in (task := tapfirst.latest_task()) and task, "the question")
    tapfirst.command("say", task["id"], "Leave it then")
    assert "Leave it then" in agent.result(asking).text
    agent.outline()
    assert not tapfirst.latest_task()["needs_owner"] and len(tapfirst.events("barred")) == 1


def test_check_that_ends_by_itself_is_waited_out_and_one_that_stays_is_a_challenge(tapfirst, agent, site):
    site.page("<h1>Your notes</h1>", "/notes")
    passing = f"{CHECK}<script>setTimeout(() => location = '/notes', 1500)</script>"
    page = agent.open(site.reply("/passing", lambda: html(passing, 503)))
    assert "Your notes" in page and "challenge" not in page and tapfirst.events("barred") == []
    assert "wants a person" in agent.open(site.reply("/staying", lambda: html(CHECK, 403)))
    assert barrier(tapfirst) == "challenge"


def test_challenges_in_their_usual_shapes_are_recognised(web, agent, site):
    checks = web.site("checks.example")
    shadowed = frame(checks.page("<label><input type=checkbox>Bekræft</label>", "/turnstile/if/1"))
    picture = "<img alt=CAPTCHA width=90 height=30 src=data:,>"
    for number, body in enumerate(
        [
            f"<p id=host></p><script>host.attachShadow({{mode: 'closed'}}).innerHTML=`{shadowed}`</script>",
            frame(checks.page("<button>Start</button>", "/v2/1"), "Verification challenge"),
            f"{PROSE}{picture}<label>Code <input></label>",
            f"{PROSE}<input name=captcha>",
            f"{PROSE}<label><input type=checkbox>Ik ben geen robot</label>",
            f"{PROSE}<dialog open>Press & Hold to confirm you are a human.<button>Hold</button></dialog>",
            "<h1>Подтвердите, что вы не робот</h1><button>Далее</button>",
        ]
    ):
        assert "ask_owner" in agent.open(site.page(body, f"/{number}")), body


def test_pages_that_only_resemble_one_raise_no_alarm(tapfirst, web, agent, site):
    checks = web.site("checks.example")
    hidden = f"<div style='visibility: hidden'>{frame(checks.page(BOX, '/recaptcha/api2/bframe'))}</div>"
    for number, (status, body) in enumerate(
        [
            (
                200,
                f"<h1>Are you a robot?</h1>Select all squares, or be blocked as automated.{PROSE}",
            ),
            (200, message_form() + frame(checks.page(BADGE, "/recaptcha/api2/anchor"), "reCAPTCHA") + hidden),
            (
                200,
                frame(checks.page("<button>Play</button>", "/embed/how-captchas-work"), "How CAPTCHA works"),
            ),
            (
                200,
                "<label><input type=checkbox>Enable CAPTCHA</label><label>reCAPTCHA site key <input></label>",
            ),
            (200, "<label><input type=checkbox>Fix the “I'm not a robot” box</label>"),
            (200, "<label><input type=checkbox>Mens (geen robot)</label>"),
            (200, "<button>Press and hold to record</button>"),
            (200, "<h1>Verify your address</h1><label>Enter the code that we sent <input></label>"),
            (403, "<h1>403 Forbidden</h1>Access denied. You do not have permission to view this page."),
            (429, "<h1>Too many requests</h1>"),
        ]
    ):
        url = site.reply(f"/{number}", lambda body=body, status=status: html(body, status))
        assert "ask_owner" not in agent.open(url), body
    assert tapfirst.events("barred") == []


def test_results_page_that_turns_a_search_away_is_a_failed_search(tapfirst, web, agent):
    engine = web.site("find.example")
    tapfirst.set("search-url", f"{engine.origin}/?q={{query}}")
    engine.reply("/", lambda: html(DUCKS, 202))
    assert "turned this search away" in agent.error("web_search", query="green tea")
    engine.page("<h1>No results for are you a robot</h1>")
    assert "ask_owner" not in agent.call("web_search", query="are you a robot")


@pytest.mark.parametrize("how", ["get", "create"])
def test_request_for_a_passkey_is_declined_and_the_other_way_in_works(tapfirst, agent, site, how):
    body = f"""<body>{ASK}<button onclick="ask('{how}')">Use a passkey</button>
    <a href=/password>Another way</a>
    <script>ask('{how}', {{mediation: 'conditional'}})</script>"""
    page = agent.open(site.page(body))
    assert "asked for a passkey" not in page and barrier(tapfirst) is None
    page = agent.click("Use a passkey")
    assert "asked for a passkey" in page and "NotAllowedError: use your password" in page
    assert barrier(tapfirst) == "passkey" and "sign-in" not in page
    assert "Thank you" in agent.click("Another way", "link") and barrier(tapfirst) is None


def test_owner_is_told_of_a_frames_request_for_a_passkey_in_a_take_over(tapfirst, web, agent, site):
    provider = web.site("id.example")
    inner = provider.page(
        f"""{ASK}<button style="width: 99px; height: 70px" onclick="ask('get')">Go</button>"""
    )
    agent.open(site.page(frame(inner).replace("<iframe", "<iframe allow=publickey-credentials-get")))
    with taken_over(tapfirst) as screen:
        screen.click(50, 50)
        question = screen.until(lambda page: page["question"], "the notice")
        assert (question["type"], question["from"]) == ("passkey", provider.origin)
        screen.input("dismiss", id=question["id"])
        screen.until(lambda page: not page["question"], "the notice to go")
    assert "asked for" not in agent.wait_for("NotAllowedError") and barrier(tapfirst) is None
