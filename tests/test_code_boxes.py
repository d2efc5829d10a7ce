"""A one-time code goes into a row of boxes, however the page moves from one to the next."""

import json
import re

from harness.owner import shown
from test_secrets import SEED, codes_around_now, fill, save

NARROW = "style=width:2em"
REPORT = """<script>const boxes = () => [...row.querySelectorAll('input, x-box')].map(it => it.input ?? it);
const after = box => boxes()[boxes().indexOf(box) + 1];
setInterval(() => { const code = boxes().map(box => box.value).join('');
  if (code.length == 6 && !window.told) told = fetch(location.pathname + '/got?code=' + code) }, 20)
</script>"""


def row(box, script="", count=6):
    first = box.replace("<input", "<input aria-label=Code").replace(" disabled", "")
    return f"<div id=row>{first}{box * (count - 1)}</div>{REPORT}<script>{script}</script>"


ONE = "<input maxlength=1>"
WIDGETS = {
    "on-input": row(ONE, "oninput = ({target}) => after(target)?.focus()"),
    "on-keyup-later": row(
        ONE, r"onkeyup = e => /\d/.test(e.key) && setTimeout(() => after(e.target)?.focus())"
    ),
    "on-keydown": row(
        ONE,
        r"""oninput = e => e.target.value = '';
        onkeydown = e => { e.preventDefault(); if (/\d/.test(e.key)) e.target.value = e.key }""",
    ),
    "numbers": row(f"<input type=number class=otp {NARROW}>", "oninput = e => e.target.value %= 10"),
    "one-at-a-time": row(
        "<input maxlength=1 type=password disabled>",
        "oninput = e => setTimeout(() => { if (after(e.target)) after(e.target).disabled = false }, 30)",
    ),
    "redrawn": row(ONE, "oninput = () => boxes().forEach(box => box.replaceWith(box.cloneNode()))"),
    "two-groups": row("<input maxlength=3 name=otp>", count=2),
    "in-shadows": f"""<div id=row><span>{"<x-box></x-box>" * 3}</span> -
        <span>{"<x-box></x-box>" * 3}</span></div>
        {REPORT}<script>for (const box of row.querySelectorAll('x-box')) {{
        box.attachShadow({{mode: 'open'}}).innerHTML = '<input maxlength=1 aria-label=Code {NARROW}>';
        box.input = box.shadowRoot.firstChild }}</script>""",
    "drawn-slots": f"""<div id=row><div>{"<div class=slot></div>" * 6}</div>
        <div><input aria-label=Code autocomplete=one-time-code maxlength=6
        style=color:transparent></div></div>
        {REPORT}<script>oninput = e => row.querySelectorAll('.slot').forEach(
          (slot, at) => slot.textContent = e.target.value[at] ?? '')</script>""",
}


def code_received(owner, site, name):
    return owner.until(lambda: site.at(f"/{name}/got"), f"the code in {name}")[0].query["code"]


def test_a_typed_code_fills_every_kind_of_boxes(owner, agent, site):
    for at, (name, widget) in enumerate(WIDGETS.items()):
        agent.open(site.page(widget, f"/{name}"))
        role = "spinbutton" if name == "numbers" else "textbox"
        if at % 2:
            agent.call("browser_fill_form", fields=[{"target": agent.ref(role, "Code"), "value": "407 719"}])
        else:
            agent.type("Code", "407719", role)
        assert code_received(owner, site, name) == "407719", name
    agent.open(site.origin + "/on-input")
    assert "6 boxes" in agent.error("browser_type", target=agent.ref("textbox", "Code"), text="4077190")


def test_narrow_fields_that_are_no_code_take_the_whole_text(agent, site):
    agent.open(site.page(row(f"<input name=quantity {NARROW}>", count=4).replace("=Code", "=Spring")))
    assert re.search(r'"Spring".*1200', agent.type("Spring", "1200"))
    agent.open(site.page(row("<input name=licence_code maxlength=4 size=2>", count=4), "/licence"))
    assert re.search(r'"Code".*AB12', agent.type("Code", "AB12"))


def test_a_saved_seed_fills_every_kind_of_boxes_and_the_code_stays_masked(tapfirst, owner, agent, site):
    save(tapfirst, site, seed=SEED)
    for name, widget in WIDGETS.items():
        agent.open(site.page(f"<input type=password aria-label=Password><div>{widget}</div>", f"/{name}"))
        with owner.says("once"):
            fill(agent)
        target = agent.ref("spinbutton" if name == "numbers" else "textbox", "Code")
        agent.call("browser_fill_secret", target=target, name="mail")
        assert code_received(owner, site, name) in codes_around_now(), name
        outline = agent.outline()
        assert "•" in outline and not re.search(r"\d", re.sub(r"ref=\w+", "", outline)), outline


def test_a_code_that_is_posted_digit_by_digit_takes_no_second_tap(tapfirst, owner, agent, site):
    save(tapfirst, site, seed=SEED)
    boxes = "".join(f"<input maxlength=1 name=n{at} aria-label='Authenticator code {at}'>" for at in range(6))
    for path, button in (("/verify", "Confirm"), ("/account/delete", "Delete account")):
        agent.open(site.page(f"<form method=post action={path}>{boxes}<button>{button}</button></form>"))
        with owner.says("once"):
            fill(agent, "Authenticator code 0")
        with owner.says("deny", at_least=0) as cards:
            agent.click(button)
        assert len(cards) == (path != "/verify")
    assert ["".join(each.fields.values()) in codes_around_now() for each in site.writes] == [True]
    assert not re.search(r'n\d=\d|"value": "\d"', json.dumps(cards))


def test_a_single_digit_beside_the_code_is_shown_and_asks(tapfirst, owner, agent, site):
    save(tapfirst, site, seed=SEED)
    boxes = "".join(f"<input maxlength=1 name=n{at} aria-label='Authenticator code {at}'>" for at in range(6))
    seats = "<label>Seats <input name=seats value=7></label>"
    agent.open(
        site.page(f"<form method=post action=/verify>{seats}<p>{boxes}<button>Confirm</button></form>")
    )
    with owner.says("once"):
        fill(agent, "Authenticator code 0")
    with owner.says("deny") as cards:
        agent.click("Confirm")
    assert [value for value in shown(cards[0]).values() if "•" not in value] == ["7"] and site.writes == []
