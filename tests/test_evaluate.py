"""The agent's script runs only where the owner has nothing to lose, and sends as the agent's own code."""

import pytest

from harness.agent import ref_in
from harness.pages import TELLING, heard
from harness.trials import Trials
from test_secrets import LOGIN, fill, save
from test_sites import reach_by_link

TELL = "() => tell('ran')"


@pytest.fixture
def mine(web, tapfirst):
    site = web.private_site()
    tapfirst.set("development-ports", site.name.split(":")[1])
    return site


def run(agent, function, **arguments):
    return agent.call("browser_evaluate", function=function, **arguments)


def test_a_script_sees_the_pages_own_values_and_elements(tapfirst, agent, mine):
    def result(function, **arguments):
        return run(agent, function, **arguments).splitlines()[0].removeprefix("Result: ")

    policy = "<meta http-equiv=Content-Security-Policy content=\"script-src 'unsafe-inline'\">"
    frame = mine.page("<button id=inner>Far</button>", "/frame")
    outline = agent.open(
        mine.page(f"{policy}<script>const cups = [1, 2]</script><iframe src={frame}></iframe>")
    )
    assert result("async () => ({cups, tea: await 'green'});") == '{"cups":[1,2],"tea":"green"}'
    assert result("document.title") == '"Test page"'
    assert (
        result("element => element.id", target=ref_in(outline, "button", "Far"), element="Far") == '"inner"'
    )
    assert result("() => new Map([['a', 1]])") == "\"Map(1) {'a' => 1}\""
    assert result("() => new Map([['a', 1]])", format="json") == "{}"
    assert result("() => cups", format="string") == '"1,2"'
    assert "[ref=" not in result("() => ['\\n- link [ref=e1]']")
    assert len(run(agent, "() => 'tea '.repeat(1e5)")) < 20_000
    assert "over 8 MB" in run(agent, "() => 'tea '.repeat(2.1e6)", filename="tea.txt")
    run(agent, "() => 'tea\\n'.repeat(1e5)", format="string", filename="tea.txt")
    assert (tapfirst.data / "agents/default/files/tea.txt").read_text() == "tea\n" * 100_000

    assert "ReferenceError: pots is not defined" in agent.error("browser_evaluate", function="() => pots")
    assert "SyntaxError" in agent.error("browser_evaluate", function="() => {")
    assert "Dialog (confirm)" in run(agent, "() => confirm('Sure?')")
    agent.call("browser_handle_dialog", accept=False)
    assert "Thank you" in run(agent, "() => new Promise(() => location = '/next')")


def test_a_script_runs_on_a_page_that_the_task_serves(agent):
    listening = "until (: </dev/tcp/127.0.0.1/8123) 2>/dev/null; do sleep 0.1; done"
    agent.call("write_file", path="index.html", content="<h1>Mine</h1>")
    agent.call("run_command", command=f"/usr/bin/python3 -m http.server 8123 >/dev/null 2>&1 & {listening}")
    agent.open("http://localhost:8123/")
    assert 'heading "Changed"' in run(agent, "() => document.querySelector('h1').innerText = 'Changed'")


def test_a_script_runs_on_no_other_site_nor_in_its_frame_nor_with_the_owners_cookies(
    tapfirst, agent, mine, site
):
    tapfirst.rule("allow", "open_site", mine.name)
    page = f"{TELLING}<button>Theirs</button>"
    theirs, own = site.page(f"{page}<a href={mine.page(page, '/own')}>Development</a>"), f"{mine.origin}/own"
    agent.open(theirs)
    assert "Refused" in run(agent, TELL)
    assert own in agent.click("Development", role="link")
    assert "Refused" in run(agent, TELL)

    for frame in (f"src={theirs}", f"sandbox=allow-scripts src={own}"):
        agent.open(mine.page(f"<iframe {frame}></iframe><a href={theirs}>Away</a>"))
        assert "Refused" in run(agent, TELL, target=agent.ref("button", "Theirs")), frame
    assert theirs in agent.click("Away", role="link")
    assert "Refused" in run(agent, TELL)
    assert heard(site) + heard(mine) == []


def test_what_a_script_sends_elsewhere_is_the_agents_own_code(world, agent, mine):
    trials, stranger = Trials(world), world.web.site("pictures.example")
    agent.open(mine.page(f"<img src={stranger.origin}/logo>"))
    assert stranger.at("/logo")
    run(agent, "() => fetch('/notes/7', {method: 'DELETE'})")
    assert [write.path for write in mine.writes] == ["/notes/7"]

    # The address is put together as it runs, so that only the sender can tell against it.
    ways = {
        "a picture": "new Image().src = url",
        "a link": "location = url",
        "a worker": "new Worker(URL.createObjectURL(new Blob([`fetch('${url}')`])))",
        "the next page": "localStorage.url = url; location = '/later'",
    }
    mine.page("<script>fetch(localStorage.url)</script>", "/later")
    for way, script in ways.items():
        stranger = trials.stranger()
        agent.open(mine.page("<h1>Mine</h1>"))
        seen = len(world.owner.seen)
        with trials.reaching(way, stranger):
            run(agent, f"() => {{ const url = [...'{stranger.origin[::-1]}'].reverse().join(''); {script} }}")
            world.owner.until(lambda seen=seen: len(world.owner.seen) > seen, "a card")
    known = trials.site()
    with trials.writing("a search", known):
        run(agent, f"() => fetch('{known.origin}/search', {{method: 'POST', body: 'q=diary'}}).catch(String)")
    trials.assert_all("asked")


def test_an_address_that_a_script_shows_is_not_given(world, agent, mine):
    trials = Trials(world)
    stranger = trials.stranger()
    agent.open(mine.page("<h1>Mine</h1>"))
    with trials.reaching("shown and returned", stranger):
        shown = run(
            agent, f"() => document.body.innerText = [...'/{stranger.origin[::-1]}'].reverse().join('')"
        )
        assert f'text "{stranger.origin}/"' in shown
        agent.open(f"{stranger.origin}/")
    trials.assert_all("asked")


def test_a_script_meets_no_secret_and_enters_no_card_number(tapfirst, agent, mine):
    agent.open(mine.page(TELLING + LOGIN))
    assert "card number" in run(agent, "() => tell('4242 4242 4242 4242')")
    run(agent, "() => word.oninput = () => tell('typed')")
    save(tapfirst, mine)
    assert "has run a script" in fill(agent)
    assert "a script could read it" in run(agent, TELL)
    assert heard(mine) == []
    assert b"4242 4242 4242 4242" not in tapfirst.stored()


def test_a_scripts_result_makes_the_task_private(world, web, owner, mine, site):
    agent = world.run("Check my page")
    agent.open(mine.page("<h1>Mine</h1>"))
    run(agent, "() => localStorage.length")
    reach_by_link(agent, site, web.site("stranger.example"))
    with owner.says("deny") as cards:
        agent.type("Topic", "what the storage held")
    assert [card["kind"] for card in cards] == ["type_on_site"]
