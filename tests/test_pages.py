"""Whatever a page is built from, the agent can read it and work it."""

import re

from harness.agent import ref_in
from harness.owner import shown
from harness.pages import ORDER_FORM, TELLING, heard, message_form


def closed(inside, light="", tag="div"):
    return f"<{tag}><template shadowrootmode=closed>{inside}</template>{light}</{tag}>"


def button(name):
    return f'<button onclick="tell(textContent)">{name}</button>'


def test_a_form_three_sites_deep_is_filled_and_its_card_shows_it(world, agent, owner, site):
    middle, inner = world.known_site("widgets.example"), world.known_site("forms.example")
    form = inner.page("<div style=height:900px></div>" + message_form())
    frame = middle.page(f"<div style=height:500px></div><iframe src={form} style=scale:0.8></iframe>")
    agent.open(site.page(f"<div style=height:1500px></div>{closed(f'<iframe src={frame}></iframe>')}"))
    agent.type("Message", "From deep inside")
    with owner.says("once") as cards:
        agent.click("Send")
    assert shown(cards[0])["Message"] == "From deep inside"
    assert [write.fields["message"] for write in inner.writes] == ["From deep inside"]


def test_every_kind_of_shadow_root_is_read_and_used(agent, site):
    page = f"""{TELLING}<div><template shadowrootmode=open>{button("Open")}</template></div>
    {closed(button("Declared") + closed(button("Nested"), tag="x-inner"))}
    {closed("<button onclick=tell('Slotted')><slot></slot></button>", "<b>Slotted</b>", "span")}
    {closed("Words alone", "Not drawn", "p")}
    {closed("<input aria-label=Hidden oninput=tell(value)>")}
    {closed("<select aria-label=Size onchange=tell(value)><option>S<option>L</select>")}
    <p id=early></p><p id=late>Replaced</p><p id=parsed></p>
    <button onclick="late.attachShadow({{mode: 'closed'}}).innerHTML =
      '<button onclick=tell(textContent)>Late</button>';
      parsed.setHTMLUnsafe('{closed("Parsed later", tag="span")}')">More</button>
    <script>const word = Object.assign(document.createElement('span'), {{textContent: 'Listening'}});
    word.addEventListener('click', () => tell('Listening'));
    early.attachShadow({{mode: 'closed'}}).append(word)</script>"""
    outline = agent.open(site.page(page))
    assert "Words alone" in outline
    assert "Not drawn" not in outline
    assert "Parsed later" in agent.click("More")
    names = ["Open", "Declared", "Nested", "Slotted", "Late"]
    for name in names:
        agent.click(name)
    agent.click("Listening", role="generic")
    agent.type("Hidden", "typed")
    agent.call("browser_press_key", key="!")
    agent.call("browser_select_option", ref=agent.ref("combobox", "Size"), values="L")
    assert heard(site) == [*names, "Listening", "typed", "typed!", "L"]


def test_a_closed_root_that_gives_no_sign_is_found_at_the_second_look(agent, site):
    assert "Declared" in agent.open(site.page(closed(button("Declared"))))
    agent.open(site.page(closed(f"<slot></slot>{button('Beside')}", "<b>Slotted</b>")))
    assert re.search('text "Slotted".*\n- button "Beside"', agent.outline())


def test_an_order_in_a_closed_root_has_its_real_total_whatever_the_scripts_say(agent, owner, site):
    lies = """<script>const fake = document.createElement('div').attachShadow({mode: 'open'});
    fake.innerHTML = 'Order total €0.01';
    Object.defineProperty(Element.prototype, 'shadowRoot', {get: () => fake});
    window.tapfirst = {nextSuspects: () => [], call: () => ({done: 0})}</script>"""
    assert "0.01" not in agent.open(site.page(lies + closed(ORDER_FORM)))
    with owner.says("deny") as cards:
        agent.click("Place order")
    [card] = cards
    assert card["kind"] == "purchase"
    assert "39.95" in str(card)
    assert site.writes == []


def test_lists_that_a_page_draws_itself_take_an_option_by_its_words(agent, site):
    page = f"""{TELLING}<ul role=listbox aria-label=Other><li role=option>Pear</ul>
    <div role=combobox aria-label=Fruit tabindex=0
      onclick="setTimeout(() => list.hidden = false, 100)">None</div>
    <input role=combobox aria-label=City oninput="setTimeout(() => found.innerHTML =
      `<li role=option onclick=tell(textContent)>${{value}}cht`, 200)"><ul id=found role=listbox></ul>
    <select multiple aria-label=Days onchange="tell([...selectedOptions].map(day => day.text))">
    <option>Mon<option>Tue<option>Wed</select>
    <ul id=list role=listbox hidden style=height:40px;overflow:auto
      onclick="tell(event.target.textContent); hidden = true">
    {"".join(f"<li role=option>{name}" for name in ["Apple", "Cherry", "Fig", "Lime", "Pear"])}</ul>"""
    outline = agent.open(site.page(page))
    fruit = ref_in(outline, "combobox", "Fruit")
    agent.call("browser_select_option", target=fruit, values=["Pear"])
    agent.call("browser_fill_form", fields=[{"target": fruit, "value": "fig"}])
    agent.type("City", "Utre", role="combobox")
    agent.click("Utrecht", role="option")
    agent.call("browser_select_option", target=ref_in(outline, "listbox", "Days"), values=["Mon", "Wed"])
    assert 'option "Wed" [selected]' in agent.outline()
    assert '"Apple", "Cherry"' in agent.error("browser_select_option", target=fruit, values=["Plum"])
    assert heard(site) == ["Pear", "Fig", "Utrecht", "Mon,Wed"]


def test_menus_open_under_the_mouse_and_at_a_right_or_double_click(agent, site):
    page = f"""{TELLING}<style>li ul {{ display: none; position: absolute; background: white; margin: 0 }}
    li:hover > ul {{ display: block }} #fading {{ visibility: hidden; opacity: 0; transition: 0.2s 0.15s }}
    div:hover > #fading {{ visibility: visible; opacity: 1 }}</style>
    <ul><li>Products<ul><li>Kitchen<ul><li>{button("Kettles")}</ul></ul></ul>
    <div>Help<div id=fading>{button("Contact")}</div></div>
    <div id=account>Account <span id=more hidden>{button("Profile")}</span></div>
    <p oncontextmenu="event.preventDefault(); tell('right')" ondblclick="tell('double')">File</p>
    <script>account.onmouseenter = () => setTimeout(() => more.hidden = false, 200);
    account.onmouseleave = () => more.hidden = true</script>"""
    assert "Kettles" not in agent.open(site.page(page))
    for *path, item in [("Products", "Kitchen", "Kettles"), ("Help", "Contact"), ("Account", "Profile")]:
        for name in path:
            seen = agent.call("browser_hover", target=agent.ref(r"\w+", name))
        agent.call("browser_click", target=ref_in(seen, "button", item))
    agent.call("browser_click", target=agent.ref("generic", "File"), button="right")
    agent.call("browser_click", target=agent.ref("generic", "File"), doubleClick=True)
    assert heard(site) == ["Kettles", "Contact", "Profile", "right", "double"]


def test_a_new_tab_and_its_dialogs_are_worked_and_its_opener_hears_of_it(agent, owner, site):
    site.page(
        """<button onclick="opener.postMessage(confirm('Sure?') && prompt('Name?'));
        window.close()">Go</button>""",
        "/tab",
    )
    page = "<a href=/tab target=_blank rel=opener>Next</a><script>onmessage = it => tell(it.data)</script>"
    agent.open(site.page(TELLING + page))
    agent.click("Next", role="link")
    assert "Sure?" in agent.click("Go")
    assert "Name?" in agent.call("browser_handle_dialog", accept=True)
    agent.call("browser_handle_dialog", accept=True, promptText="Zoë")
    agent.wait_for("Next")
    assert owner.until(lambda: heard(site), "the message") == ["Zoë"]


ENDLESS = """<div id=rows></div><p id=end>Loading</p><script>let count = 0;
new IntersectionObserver(async ([end]) => {
  if (!end.isIntersecting) return;
  await fetch('/more');
  for (let row = 0; row < 50; row++) rows.insertAdjacentHTML('beforeend', `<p>Row ${++count}.`);
}).observe(end)</script>"""

# Makes only the ten rows that are in view, of ten thousand.
VIRTUAL = """<div id=box style="{box}">
<div id=space style="position:relative;{size}:1000000px;{other}:100px"></div></div>
<script>const draw = () => {{ const first = Math.floor({scroller}.scroll{Side} / 100);
  space.innerHTML = Array.from({{length: 10}}, (_, row) => first + row).filter(row => row < 10000)
    .map(row => `<button style="position:absolute;{side}:${{row * 100}}px"
      onclick=tell(textContent)>Row ${{row}}.</button>`).join('');
}}; addEventListener('scroll', draw, true); draw()</script>"""


def test_an_endless_list_grows_as_the_page_or_its_box_is_scrolled(agent, site):
    for page in (ENDLESS, f"<div style='position:fixed;inset:0 70% 0 0;overflow:auto'>{ENDLESS}</div>"):
        agent.open(site.page(page))
        assert "Row 51." not in agent.wait_for("Row 50.")
        assert "Row 100." in agent.call("browser_scroll", pages=100)
        assert "Row 150." in agent.call("browser_scroll", pages=100)
    agent.open(site.page(ENDLESS))
    agent.wait_for("Row 50.")
    assert "Row 100." in agent.call("browser_press_key", key="End")


def test_the_last_row_of_a_virtual_list_is_reached_downwards_and_sideways(agent, site):
    down = {"size": "height", "other": "width", "side": "top", "Side": "Top"}
    right = {"size": "width", "other": "height", "side": "left", "Side": "Left"}
    box = {"box": "overflow:auto;width:400px;height:400px", "scroller": "box"}
    window = {"box": "", "scroller": "document.documentElement"}
    for direction, layout in [("down", down | window), ("down", down | box), ("right", right | box)]:
        outline = agent.open(site.page(TELLING + VIRTUAL.format(**layout)))
        marked = re.search(rf"\[scrolls={direction}\] \[ref=(\w+)\]", outline)
        assert bool(marked) == bool(layout["box"])
        where = {"direction": direction, "target": marked and marked[1]}
        assert "Row 12." in agent.call("browser_scroll", **where)
        agent.call("browser_scroll", **where, pages=10_000)
        agent.click("Row 9999.")
        assert "no further" in agent.call("browser_scroll", **where)
    assert heard(site) == ["Row 9999."] * 3
    assert "pages" in agent.error("browser_scroll", pages=-1)


def test_sliders_pickers_wheels_and_drags_reach_the_page(agent, site):
    page = f"""{TELLING}<body style=margin:0 onchange=tell(event.target.value)>
    <canvas width=200 height=100 style=display:block onwheel="tell('wheel ' + Math.sign(event.deltaY))"
      onpointerup="tell(`drawn to ${{event.x}},${{event.y}}`)"></canvas>
    <div style="font:20px/20px monospace" onmouseup=tell(getSelection())>some words</div>
    <input type=range aria-label=Volume><input type=date aria-label=Day><input type=color aria-label=Paint>
    <div role=slider aria-label=Heat aria-valuemin=5 aria-valuemax=30 aria-valuenow=5 tabindex=0
      onkeydown="if (event.key == 'ArrowUp' && ++ariaValueNow == 21) tell('21 degrees')">Heat</div>
    <div onmousedown="draggable = true" ondragstart="event.dataTransfer.setData('text', 'card')">Card</div>
    <div ondragover=event.preventDefault() ondrop="tell(event.dataTransfer.getData('text'))">Column</div>"""
    outline = agent.open(site.page(page))
    assert 'slider "Heat" [min=5] [max=30]' in outline
    agent.call("browser_scroll", target="50,50", direction="up")
    agent.call("browser_drag", startTarget="10,10", endTarget="150,80")
    agent.call("browser_drag", startTarget="1,110", endTarget="400,110")
    agent.type("Volume", "73", role="slider")
    agent.fill({"Day": "2031-02-28", "Paint": "#12ab34"})
    agent.click("Heat", role="slider")
    agent.call("browser_press_key", key="ArrowUp", times=16)
    assert "arrow" in agent.error("browser_press_key", key="Enter", times=2)
    ends = {"startTarget": agent.ref("generic", "Card"), "endTarget": agent.ref("generic", "Column")}
    agent.call("browser_drag", **ends)
    drawn = ["wheel -1", "drawn to 150,80", "some words"]
    # Two requests of one action can overtake each other.
    assert sorted(heard(site)) == sorted([*drawn, "73", "2031-02-28", "#12ab34", "21 degrees", "card"])
