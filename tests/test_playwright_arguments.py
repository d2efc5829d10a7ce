"""Every tool and argument of the real Playwright MCP works, or is refused by name."""

import asyncio
import io
import json
import re

import pytest
from mcp import Client, StdioServerParameters
from PIL import Image

from harness import apps
from harness.agent import ref_in

CAPABILITIES = "config,network,storage,devtools,vision,pdf,testing"
# They say in words what a reference says exactly.
DESCRIPTIONS = {"element", "startElement", "endElement"}
# Taken, but not in tapfirst's own list. The tests of each tool show what they do.
UNLISTED = {
    "browser_console_messages": {"filename"},
    "browser_evaluate": {"filename", "format"},
    "browser_find": {"maxResults", "filename"},
    "browser_network_requests": {"all", "filename"},
    "browser_snapshot": {"depth", "boxes", "filename"},
    "browser_tabs": {"isolatedContext"},
    "browser_take_screenshot": {"filename", "scale", "omitBackground"},
}


@pytest.fixture(scope="module")
def their_tools():
    apps.install("playwright-mcp")
    program = str(apps.INSTALLED / "playwright-mcp/bin/playwright-mcp")

    async def ask():
        async with Client(StdioServerParameters(command=program, args=["--caps", CAPABILITIES])) as client:
            return (await client.list_tools()).tools

    return {tool.name: tool.input_schema for tool in asyncio.run(ask())}


def samples(schema):
    """A value of the schema's type, or one for each of its choices."""
    if "enum" in schema:
        return schema["enum"]
    if schema["type"] == "array":
        return [[item] for item in samples(schema["items"])]
    if schema["type"] == "object":
        choices = {name: samples(member) for name, member in schema["properties"].items()}
        first = {name: values[0] for name, values in choices.items()}
        return [first] + [first | {name: value} for name, values in choices.items() for value in values[1:]]
    return [{"string": "e1", "boolean": True, "number": 1.0, "integer": 1}[schema["type"]]]


def test_each_of_its_tools_is_offered_with_all_its_arguments_or_refused_with_a_reason(their_tools, agent):
    ours = {tool.name: set(tool.input_schema["properties"]) for tool in agent.tools()}
    assert len(their_tools) > 60
    for name, schema in their_tools.items():
        if name not in ours:
            assert re.match(f'tapfirst does not offer "{name}": .{{30}}', agent.error(name))
            continue
        assert set(schema["properties"]) - ours[name] - DESCRIPTIONS == UNLISTED.get(name, set()), name
        assert 'does not take "colour"' in agent.error(name, colour="blue")
        if name != "browser_navigate":
            for arguments in samples(schema):
                text = agent.result(agent.begin(name, **arguments)).text
                assert not re.search('Wrong arguments|does not take "', text), text
    assert "isolatedContext" in agent.error("browser_tabs", action="new", isolatedContext="second")
    assert "url" in agent.error("browser_tabs", action="select", index=0, url="https://notes.example/")
    assert '"tick"' in agent.error("browser_fill_form", fields=[{"target": "e1", "value": "", "tick": True}])


def test_what_gemini_cli_and_cursor_add_to_a_call_for_themselves_is_no_mistake(agent, site):
    assert "Hello" in agent.call("browser_navigate", url=site.page("Hello"), wait_for_previous=True)
    agent.call("browser_close", random_string="x")


def test_the_list_of_tools_stays_small(agent):
    tools = [tool for tool in agent.tools() if not tool.name.startswith("desktop_")]
    listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
    assert len(json.dumps(listed, separators=(",", ":"))) < 10_000


def test_find_takes_a_regular_expression_a_limit_and_an_element(agent, site):
    rows = "".join(f"<p>Order {number}</p>" for number in (7, 81, 92, 103))
    outline = agent.open(site.page(f"{rows}<form aria-label=New><p>Order 55</p><input></form>"))

    def orders(**arguments):
        return re.findall(r'text "Order (\d+)"', agent.call("browser_find", **arguments))

    assert orders(regex=r'Order \d\d"') == ["81", "92", "55"]
    assert orders(regex="order") == []
    assert orders(regex=r"/order \d{3}/i") == ["103"]
    assert orders(text="order", maxResults=2) == ["7", "81"]
    assert orders(text="order", target=ref_in(outline, "form", "New")) == ["55"]
    assert "look-around" in agent.error("browser_find", regex="Order(?= 7)")
    assert "either text or regex" in agent.error("browser_find", text="Order", regex="Order")


def test_snapshot_takes_a_depth_and_gives_boxes_that_can_be_clicked(agent, site):
    place = "position: fixed; border: 0; left: {}px; top: {}px; width: {}px; height: {}px".format
    frame = site.page(
        f"<button style='{place(10, 20, 80, 30)}' onclick=\"innerText='Hit'\">Far</button>", "/in"
    )
    page = f"""<main><h1>Top</h1><form><h2>Middle</h2><fieldset><h3>Bottom</h3></fieldset></form></main>
    <iframe src={frame} style='{place(300, 400, 200, 100)}'></iframe>"""
    agent.open(site.page(page))
    assert re.findall(r'heading "(\w+)"', agent.call("browser_snapshot", depth=1)) == ["Top"]
    assert re.findall(r'heading "(\w+)"', agent.call("browser_snapshot", depth=2)) == ["Top", "Middle"]
    assert 'button "Far" [box=310,420,80,30]' in agent.call("browser_snapshot", boxes=True)
    assert "Hit" in agent.call("browser_click", target="350,435")


def test_filename_puts_the_whole_result_where_write_file_would(tapfirst, agent, site):
    folder = tapfirst.data / "agents/default/files"
    agent.open(site.page("".join(f"<p>Paragraph {n} is about tea and little else.</p>" for n in range(1000))))
    for tool, arguments in {"browser_snapshot": {}, "browser_find": {"text": "tea"}}.items():
        result = agent.call(tool, filename=f"out/{tool}.txt", **arguments)
        assert str(folder / f"out/{tool}.txt") in result and "Paragraph" not in result
        assert (folder / f"out/{tool}.txt").read_text().count("Paragraph") == 1000

    (tapfirst.home / "letter.txt").write_text("Dear Ann")
    assert "read-only" in agent.error("browser_snapshot", filename="~/letter.txt")
    assert (tapfirst.home / "letter.txt").read_text() == "Dear Ann"
    tapfirst.command("rule", "add", "deny", "--kind", "command")
    assert "Refused" in agent.call("browser_snapshot", filename="denied.txt")
    assert not (folder / "denied.txt").exists()


def test_screenshot_takes_a_type_a_file_and_no_background(tapfirst, agent, site):
    def picture(**arguments):
        [taken] = agent.result(agent.begin("browser_take_screenshot", **arguments)).pictures
        return Image.open(io.BytesIO(taken))

    agent.open(site.page("<h1>Hello</h1>"))
    assert picture(type="webp").format == "WEBP"
    picture(filename="page.jpg")
    with Image.open(tapfirst.data / "agents/default/files/page.jpg") as saved:
        assert saved.format == "JPEG"
    assert picture(omitBackground=True).convert("RGBA").getpixel((600, 600))[3] == 0
    assert picture().convert("RGBA").getpixel((600, 600))[3] == 255
    assert picture(scale="device").size == picture(scale="css").size
    assert "omitBackground" in agent.error("browser_take_screenshot", type="jpeg", omitBackground=True)
    assert "fullPage" in agent.error("browser_take_screenshot", target="e1", fullPage=True)


def test_wait_for_takes_the_first_of_two_texts_and_a_time_limit(agent, site):
    agent.open(site.page("<h1>Ready</h1>"))
    assert "Ready" in agent.call("browser_wait_for", text="Never", textGone="Loading")
    assert "Ready" in agent.call("browser_wait_for", text="Ready", textGone="Ready")
    assert "after 0.2 seconds" in agent.error("browser_wait_for", text="Never", time=0.2)


def test_a_cover_is_named_by_its_address_and_a_reference_that_works(agent, site):
    page = """<div style="position: relative; width: 200px; height: 100px"><button>Details</button>
    <a href=/kettle style="position: absolute; inset: 0">
    <span style="display: block; height: 100%"></span></a>"""
    outline = agent.open(site.page(page))
    error = agent.error("browser_click", target=ref_in(outline, "button", "Details"))
    [cover] = re.findall(rf'covered by link \[url="{site.origin}/kettle"\] \[ref=(e\d+)\]', error)
    assert f"[ref={cover}]" in outline
    agent.call("browser_click", target=cover)
    assert site.at("/kettle")
