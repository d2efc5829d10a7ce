"""A page becomes a PDF, at the agent's wish or its own, and no secret is in it."""

import re
from urllib.parse import quote

from test_secrets import LOGIN, fill_with_a_tap, save

PASSWORD = "quince-jelly-77"
CARD = "4242 4242 4242 4242"
INVOICE = "<h1>Invoice 4471</h1><p>Blue kettle</p>"
# What common style sheets for print do to anything that merely covers a text.
STUBBORN = """<style>@media print { * { color: black !important; filter: none !important;
  visibility: visible !important; transition: all 9s } }</style>"""


def text_of(agent, result):
    [path] = re.findall(r'"([^"]+\.pdf)"', result)
    return agent.call("read_file", path=path)


def test_a_page_is_saved_as_it_prints_and_no_file_is_replaced(tapfirst, agent, site):
    page = f"{INVOICE}<style>@media print {{ nav {{ display: none }} }}</style><nav>Menu</nav>"
    page += f"<script>const sample = '{CARD}'</script>"
    agent.open(site.page(page + f"<iframe src={site.page('<p>Terms apply', '/terms')}></iframe>"))
    text = text_of(agent, agent.call("browser_pdf_save", filename="bills/4471.pdf"))
    assert "Invoice 4471" in text and "Terms apply" in text and "Menu" not in text

    tapfirst.command("rule", "add", "deny", "--kind", "command")
    assert "page.pdf" in agent.call("browser_pdf_save")
    assert "page (2).pdf" in agent.call("browser_pdf_save")
    found = agent.call("browser_find", target="page (2).pdf", regex="Invoice|kettle", maxResults=1)
    assert "Invoice 4471" in found and "kettle" not in found


def test_a_secret_or_a_card_number_is_left_out_of_the_pdf(tapfirst, owner, agent, site):
    reveal = """<p id=out></p><a id=link>Again</a><svg><text y=20 id=drawn></text></svg>
    <button onclick="word.type = 'text'; link.href = '/in?p=' + word.value;
      out.textContent = drawn.textContent = document.title = word.value">Reveal</button>"""
    pieces = "".join(f"<b>{piece}</b> " for piece in CARD.split())
    frame = site.page(f"{STUBBORN}<p>Framed</p><p>{CARD}</p>", "/frame")
    save(tapfirst, site, PASSWORD)
    agent.open(site.page(f"{STUBBORN}{INVOICE}{LOGIN}{reveal}<p>{pieces}</p><iframe src={frame}></iframe>"))
    fill_with_a_tap(agent, owner)
    before = agent.click("Reveal").split("\n- ", 1)[1]
    pictures = agent.result(agent.begin("browser_take_screenshot")).pictures

    result = agent.call("browser_pdf_save")
    text, raw = text_of(agent, result), (tapfirst.data / "agents/default/files/page.pdf").read_bytes()
    assert "left blank" in result
    assert all(words in text for words in ("Invoice 4471", "Blue kettle", "Framed"))
    # The tool that reads it would put dots in place of a secret. The card's pieces are printed as dots.
    assert "•" not in text.replace(CARD.replace("4242", "••••"), "") and "4242" not in text
    assert PASSWORD.encode() not in raw
    assert agent.outline().endswith(before)
    assert agent.result(agent.begin("browser_take_screenshot")).pictures == pictures


def test_a_page_that_shows_a_secret_only_as_it_prints_is_not_saved(tapfirst, agent, site):
    save(tapfirst, site, PASSWORD)
    for late in (PASSWORD, CARD):
        script = f"onbeforeprint = () => out.innerText = '{late}'; onafterprint = () => out.innerText = ''"
        agent.open(site.page(f"{INVOICE}<p id=out></p><script>{script}</script>", f"/{quote(late[:2])}"))
        assert "would show a secret" in agent.error("browser_pdf_save")
    assert list(tapfirst.data.rglob("*.pdf")) == []


def test_a_pages_own_print_gives_a_pdf_of_what_it_meant(agent, site):
    site.page(f"{INVOICE}<p>{CARD}</p>", "/invoice")
    ways = {
        "itself": "document.body.innerHTML = invoice; print()",
        "and change back": """const old = document.body.innerHTML; document.body.innerHTML = invoice;
            print(); document.body.innerHTML = old""",
        "a hidden frame": """const frame = document.createElement('iframe'); frame.hidden = true;
            frame.src = '/invoice'; frame.onload = () => { frame.contentWindow.print(); frame.remove() };
            document.body.append(frame)""",
        "a popup": """const popup = window.open(); popup.document.write(invoice); popup.document.close();
            popup.print(); popup.close()""",
    }
    for way, script in ways.items():
        script = f"const invoice = '{INVOICE}<p>{CARD}</p>'; function go() {{ {script} }}"
        agent.open(
            site.page(f"<h1>Your orders</h1><button onclick=go()>Print</button><script>{script}</script>")
        )
        printed = agent.click("Print").split("URL:")[0]
        assert '- text "Invoice 4471"' in printed, way
        assert "Your orders" not in printed and "4242" not in printed, way
        after = agent.call("browser_tabs", action="list")
        assert f"URL: {site.origin}" in after and "  1" not in after and "printed" not in after, way
