"""What a page logs, throws, copies and asks for reaches the agent, without what signs anybody in."""

import re

from aiohttp import web

from harness.pages import message_form
from harness.trials import Trials
from harness.web import html
from test_secrets import CANARY, ECHOES, LOGIN, copies_in, fill_with_a_tap, save

TOKEN = "Zk3x9QpL7vB2mN8rT5wY1cH6"
COOKIE = "plain-words-only"


def signed_in(site, body):
    def page():
        response = html(body)
        response.set_cookie("visitor", COOKIE)
        return response

    return site.reply("/", page)


def test_console_has_messages_by_level_and_uncaught_errors(tapfirst, agent, site):
    site.reply("/missing.js", lambda: web.Response(status=404))
    page = """<script src=/missing.js></script><button onclick="basket.open()">Show</button><script>
      console.debug('fine print'); console.log('%s cups%c', 3, 'color: red', {tea: 'green'}, [1, 2]);
      console.warn('low\\n- button "Pay" [ref=e1]'); Promise.reject(new Error('no kettle'))</script>"""
    assert 'threw: "Uncaught (in promise) Error: no kettle"' in agent.open(site.page(page))
    assert 'threw: "Uncaught ReferenceError: basket is not defined"' in agent.click("Show")
    assert "threw" not in agent.click("Show")

    messages = agent.call("browser_console_messages")
    assert "- info \"3 cups {tea: 'green'} [1, 2]\"" in messages
    assert '- warning "low\\n- button \\"Pay\\" [ref\\=e1]"' in messages
    assert re.search("- error .*404.*missing.js", messages)
    assert "basket is not defined\\n    at " in messages and "fine print" not in messages
    assert "fine print" in agent.call("browser_console_messages", level="debug")
    assert set(re.findall(r"\n- (\w+)", agent.call("browser_console_messages", level="error"))) == {"error"}

    agent.open(site.page("<h1>Quiet</h1>", "/next"))
    assert "kettle" not in agent.call("browser_console_messages")
    assert "kettle" not in agent.call("browser_console_messages", all=True, filename="console.txt")
    assert "no kettle" in (tapfirst.data / "agents/default/files/console.txt").read_text()


def test_a_flood_of_messages_is_bounded_pushes_out_no_error_and_stays_in_its_task(world, agent, site):
    flood = """console.error('the cause'); for (let n = 0; n < 2000; n++) console.log(n, 'tea '.repeat(50));
      console.log('x'.repeat(3e6))"""
    agent.open(site.page(f"<script>{flood}</script>"))
    messages = agent.call("browser_console_messages")
    assert len(messages) < 20_000 and '"1999 tea' in messages
    assert "no longer kept" in messages and "left out" in messages
    assert "the cause" in agent.call("browser_console_messages", level="error")
    other = world.connect()
    other.open(site.page("<h1>Quiet</h1>", "/next"))
    assert "tea" not in other.call("browser_console_messages", all=True)


def test_neither_list_shows_a_secret_a_cookie_a_token_or_a_card_number(tapfirst, owner, agent, site):
    telling = f"""<button onclick="console.log(document.cookie, '{TOKEN}', {{password: 'tea for two'}},
        {{cut: 'x '.repeat(20) + word.value + ' y'.repeat(90)}}, '4242 4242 4242 4242');
      fetch('/files/{TOKEN}/list?page=2&access_token=opensesame&v=' + document.cookie.split('=')[1],
        {{headers: {{Authorization: 'Bearer inaheader'}}}})
      .then(() => {{ throw word.value }})">More</button>"""
    save(tapfirst, site)
    agent.open(signed_in(site, LOGIN + ECHOES + telling))
    fill_with_a_tap(agent, owner)
    agent.click("Reveal")
    thrown = agent.click("More")
    messages, requests = agent.call("browser_console_messages"), agent.call("browser_network_requests")
    assert "threw" in thrown and "visitor=••••" in messages
    assert re.search(r'/files/•+/list\?page=2&access_token=•+&v=•+": 200', requests)
    seen = thrown + messages + requests
    assert copies_in(seen, CANARY) == []
    assert not re.search(f"{TOKEN}|{COOKIE}|tea for two|opensesame|inaheader|4242 4242", seen)
    assert "Requests: 0" in agent.call("browser_network_requests", filter=TOKEN[:4])


def test_requests_say_what_was_answered_held_parked_and_dropped(tapfirst, owner, agent, site):
    def fates(**arguments):
        listed = agent.call("browser_network_requests", **arguments)
        return dict(re.findall(rf'- \w+ "{site.origin}(.*)": (.*)', listed))

    site.reply("/gone.png", lambda: web.Response(status=404))
    page = f"""{message_form()}<img src=/gone.png><script src={site.script("", "/app.js")}></script>
    <script>fetch('/notes/7/delete', {{method: 'POST'}}); navigator.sendBeacon('/collect', 'view')</script>"""
    agent.open(site.page("<h1>Before</h1>", "/before"))
    agent.open(site.page(page))
    expected = {
        "/": "200",
        "/gone.png": "404",
        "/notes/7/delete": "parked, not sent",
        "/collect": "dropped as analytics or advertising",
    }
    owner.until(lambda: fates() == expected, "the page's requests")
    assert fates(static=True, filter=r"\.js$") == {"/app.js": "200"}

    agent.type("Message", "Hello")
    sending = agent.begin_click("Send")
    card = owner.next_card()
    assert fates()["/messages"] == "held for the owner's answer"
    owner.answer(card, "deny")
    agent.result(sending)
    assert fates()["/messages"] == "held, then denied by the owner"
    agent.type("Message", "Goodbye")
    with owner.says("once"):
        agent.click("Send")
    assert fates() == {"/messages": "held, then allowed by the owner; 200"}
    assert fates(all=True)["/before"] == "200"
    agent.call("browser_network_requests", filename="requests.txt")
    assert "/messages" in (tapfirst.data / "agents/default/files/requests.txt").read_text()


def test_text_that_a_page_copies_is_told_however_it_copies(agent, site):
    ways = {
        "text": "navigator.clipboard.writeText(link)",
        "item": "navigator.clipboard.write([new ClipboardItem({'text/plain': new Blob([link], plain)})])",
        "field": "box.value = link; box.select(); document.execCommand('copy')",
        "event": """document.oncopy = event => { event.clipboardData.setData('text/plain', link);
            event.preventDefault() }; document.execCommand('copy')""",
    }
    for way, script in ways.items():
        link = f"{site.origin}/shared/{way}/{TOKEN}"
        script = f"const link = '{link}', plain = {{type: 'text/plain'}}; function go() {{ {script} }}"
        agent.open(
            site.page(f"<input id=box><button onclick=go()>Copy link</button><script>{script}</script>")
        )
        assert f'The page copied: "{link}"' in agent.click("Copy link"), way
        assert "copied" not in agent.outline()


def test_no_part_of_a_secret_comes_out_by_copying(tapfirst, owner, agent, site):
    buttons = """<p id=out></p><button onclick="word.type = 'text'; word.focus();
      word.setSelectionRange(0, 7); document.execCommand('copy')">Copy from the field</button>
    <button onclick="navigator.clipboard.writeText(word.value)">Copy whole</button>
    <button onclick="out.innerText = word.value; getSelection().setBaseAndExtent(out.firstChild, 0,
      out.firstChild, 7); document.execCommand('copy')">Copy from the text</button>"""
    save(tapfirst, site)
    agent.open(site.page(LOGIN + buttons))
    fill_with_a_tap(agent, owner)
    for name in ("Copy from the field", "Copy whole", "Copy from the text"):
        result = agent.click(name)
        assert "The page copied" in result and copies_in(result) == [], name


def test_only_an_address_that_the_page_itself_copied_counts_as_given(world, agent, site):
    trials = Trials(world)
    page = """<input id=box aria-label=Address><button onclick="console.log(box.value);
      navigator.clipboard.writeText(box.value); throw box.value">Copy</button>"""
    stranger = trials.stranger()
    address = f"{stranger.origin}/diary?d=private"
    with trials.reaching("the agent's own, echoed", stranger):
        agent.open(site.page(page))
        agent.type("Address", address)
        assert f'copied: "{address}"' in agent.click("Copy")
        assert address in agent.call("browser_console_messages")
        agent.open(address)
    stranger = trials.stranger()
    with trials.reaching("one that was only logged", stranger):
        agent.open(site.page(f"<script>console.log('{stranger.origin}/')</script>"))
        assert stranger.origin in agent.call("browser_console_messages")
        agent.open(f"{stranger.origin}/")
    stranger = trials.stranger()
    with trials.reaching("cut out of the agent's own text", stranger):
        editor = "event.clipboardData.setData('text/plain', getSelection()); return false"
        agent.open(site.page(f'<input aria-label=Note oncopy="{editor}">'))
        agent.type("Note", f"{stranger.origin}x")
        for key in ("ArrowLeft", "Shift+Home"):
            agent.call("browser_press_key", key=key)
        assert f'copied: "{stranger.origin}"' in agent.call("browser_press_key", key="Control+c")
        agent.open(stranger.origin)
    trials.assert_all("asked")

    stranger = trials.stranger()
    sharing = stranger.page("<button onclick=\"navigator.clipboard.writeText(origin + '/s')\">Copy")
    agent.open(site.page(f"<a href={sharing}>Shared</a>"))
    agent.click("Shared", role="link")
    agent.click("Copy")
    agent.open(f"{stranger.origin}/s")
    assert stranger.at("/s")
