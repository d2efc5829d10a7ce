"""Each browser tool, as an MCP client sees it."""

import asyncio
import struct

from aiohttp import web as aiohttp

from harness.agent import ref_in
from harness.web import html

LOG = "<p id=out></p><script>const log = text => out.innerText += ` ${text}`</script>"


def test_tools_have_the_names_and_arguments_that_clients_know(agent):
    arguments = {tool.name: set(tool.input_schema.get("properties", ())) for tool in agent.tools()}
    promised = {
        "browser_navigate": {"url"},
        "browser_snapshot": {"target", "part"},
        "browser_find": {"text"},
        "browser_click": {"target"},
        "browser_hover": {"target"},
        "browser_type": {"target", "text", "submit", "slowly"},
        "browser_fill_form": {"fields"},
        "browser_select_option": {"target", "values"},
        "browser_press_key": {"key"},
        "browser_fill_secret": {"target", "name"},
        "browser_navigate_back": set(),
        "browser_tabs": {"action", "index"},
        "browser_drag": {"startTarget", "endTarget"},
        "browser_file_upload": {"paths"},
        "browser_handle_dialog": {"accept", "promptText"},
        "browser_take_screenshot": {"target", "fullPage"},
        "browser_wait_for": {"text", "textGone", "time"},
        "browser_resize": {"width", "height"},
        "browser_close": set(),
        "web_search": {"query"},
        "wait_for_approval": {"card"},
    }
    assert {name: arguments[name] & promised[name] for name in promised} == promised


def test_outline_covers_frames_and_shadow_dom_and_hides_passwords(agent, site):
    page = f"""<h1>Basket</h1><label>Password <input type=password value=hunter2></label>
    <div><template shadowrootmode=open><button>In the shadow</button></template></div>
    <iframe src={site.page("<button>In the frame</button>", "/frame")}></iframe><p hidden>Not shown"""
    outline = agent.open(site.page(page))
    assert '- heading "Basket" [level=1]' in outline
    refs = [
        ref_in(outline, "textbox", "Password"),
        *(ref_in(outline, "button", name) for name in ("shadow", "frame")),
    ]
    assert len(set(refs)) == 3
    assert "hunter2" not in outline
    assert "Not shown" not in outline
    assert ref_in(agent.outline(), "button", "frame") == refs[2]
    assert "Basket" not in agent.call("browser_snapshot", target=refs[1])


def test_long_page_comes_in_parts_and_can_be_searched(agent, site):
    paragraphs = "".join(
        f"<p>Paragraph {number} is about tea and little else.</p>" for number in range(10_000)
    )
    first = agent.open(site.page(f"{paragraphs}<button>The end</button>"))
    assert len(first) < 100_000
    assert "part" in first
    second = agent.call("browser_snapshot", part=2)
    assert "Paragraph" in second
    assert "Paragraph 0 " not in second
    assert agent.ref("button", "The end")


def test_delayed_effects_are_in_the_first_observation(agent, site):
    async def slow(request):
        await asyncio.sleep(float(request.query["seconds"]))
        return html("")

    site.route("/slow", slow)
    page = """<button onclick="setTimeout(() => log('after-timer'), 150)">Timer</button>
    <button onclick="fetch('/slow?seconds=0.3').then(() => log('after-quick'))">Quick</button>
    <button onclick="fetch('/slow?seconds=1.5').then(() => log('after-slow'))">Slow</button>"""
    agent.open(site.page(page + LOG))
    for name in ("Timer", "Quick", "Slow"):
        assert f"after-{name.lower()}" in agent.click(name)


def test_typing_filling_choosing_and_keys_reach_the_page(agent, site):
    form = """<form action=/results><label>Name <input name=name value=old></label>
    <label>Town <input name=town onkeydown="log('key-' + event.key)"></label>
    <label><input type=checkbox name=near> Near me</label>
    <label>Size <select name=size><option value=s>Small<option value=l>Large</select></label>
    <button>Filter</button></form>"""
    agent.open(site.page(form + LOG))
    assert "key-E key-d key-e" in agent.call(
        "browser_type", target=agent.ref("textbox", "Town"), text="Ede", slowly=True
    )
    agent.call("browser_select_option", target=agent.ref("combobox", "Size"), values=["Large"])
    near = {
        "target": agent.ref("checkbox", "Near me"),
        "name": "Near me",
        "type": "checkbox",
        "value": "true",
    }
    agent.call("browser_fill_form", fields=[near])
    agent.type("Name", "Zoë 茶")
    assert "Thank you" in agent.call("browser_press_key", key="Enter")
    assert dict(site.at("/results")[0].query) == {"name": "Zoë 茶", "town": "Ede", "near": "on", "size": "l"}


def test_hovering_dragging_and_clicking_by_position_reach_the_page(agent, site):
    page = """<canvas style="position: fixed; right: 0; bottom: 0; left: 0; top: 300px; width: 100%"
    onclick="log(`at-${event.clientX}-${event.clientY}`)"></canvas>
    <button onmouseenter="log('hovered')">Menu</button> <button draggable=true>Cup</button>
    <button ondragover="event.preventDefault()" ondrop="log('dropped')">Shelf</button>"""
    agent.open(site.page(page + LOG))
    assert "hovered" in agent.call("browser_hover", target=agent.ref("button", "Menu"))
    cup, shelf = agent.ref("button", "Cup"), agent.ref("button", "Shelf")
    assert "dropped" in agent.call("browser_drag", startTarget=cup, endTarget=shelf)
    assert "at-120-340" in agent.call("browser_click", target="120,340")


def test_dialog_is_reported_and_answered(agent, site):
    agent.open(site.page("""<button onclick="log('hello-' + prompt('Your name?'))">Greet</button>""" + LOG))
    assert "Your name?" in agent.click("Greet")
    assert "hello-Ada" in agent.call("browser_handle_dialog", accept=True, promptText="Ada")


def test_tabs_history_and_closing(agent, site):
    one, two = site.page("<h1>Page one</h1>", "/one"), site.page("<h1>Page two</h1>", "/two")
    agent.open(one)
    agent.open(two)
    assert "Page one" in agent.call("browser_navigate_back")
    agent.call("browser_tabs", action="new")
    agent.open(two)
    tabs = agent.call("browser_tabs", action="list")
    assert tabs.index(one) < tabs.rindex(two)
    assert "Page one" in agent.call("browser_tabs", action="select", index=0)
    agent.call("browser_tabs", action="close")
    assert "Page two" in agent.outline()
    agent.call("browser_close")
    assert "Page one" in agent.open(one)
    assert two not in agent.call("browser_tabs", action="list")


def test_screenshot_has_the_size_of_the_window(agent, site):
    agent.open(site.page("<h1>Hello</h1>"))
    agent.call("browser_resize", width=500, height=400)
    [picture] = agent.result(agent.begin("browser_take_screenshot", type="png")).pictures
    assert picture.startswith(b"\x89PNG")
    assert struct.unpack(">II", picture[16:24]) == (500, 400)


def test_wait_for_returns_when_text_comes_and_goes(agent, site):
    page = """<p id=state>Idle</p><button onclick="state.innerText = 'Brewing';
    setTimeout(() => state.innerText = 'Poured', 3000)">Brew</button>"""
    agent.open(site.page(page))
    agent.click("Brew")
    agent.call("browser_wait_for", textGone="Brewing")
    assert "Poured" in agent.outline()
    agent.click("Brew")
    agent.wait_for("Poured")
    assert "Poured" in agent.outline()


def test_only_files_that_the_agent_may_read_can_be_chosen(tapfirst, agent, site):
    (tapfirst.home / ".ssh").mkdir()
    files = {name: tapfirst.home / name for name in ("letter.txt", ".ssh/id_test", ".env")}
    for name, file in files.items():
        file.write_text(f"content-of-{name}")
    (tapfirst.home / "link.txt").symlink_to(files[".ssh/id_test"])
    picker = """<label>Attachment <input type=file onchange="files[0].text().then(log)"></label>"""
    agent.open(site.page(picker + LOG))
    agent.click("Attachment")

    for hidden in (files[".ssh/id_test"], files[".env"], tapfirst.home / "link.txt", tapfirst.log):
        assert "not a file that this agent may use" in agent.error("browser_file_upload", paths=[str(hidden)])
    agent.call("browser_file_upload", paths=[str(files["letter.txt"])])
    agent.wait_for("content-of-letter.txt")


def test_download_lands_in_the_agents_folder(tapfirst, agent, owner, site):
    headers = {"Content-Disposition": "attachment; filename=report.csv"}
    site.reply("/report", lambda: aiohttp.Response(text="month,total", headers=headers))
    agent.open(site.page("<a href=/report>Report</a>"))
    agent.click("Report", role="link")
    file = tapfirst.data / "agents/default/files/report.csv"
    owner.until(lambda: file.exists() and file.read_text() == "month,total", "the download")
