"""Small pages that many tests need."""

import itertools

from harness.agent import Agent
from harness.web import Site

SERIALS = itertools.count(1)


def message_form(action: str = "/messages", to: str = "") -> str:
    recipient = f'<label>To <input name=to type=email value="{to}"></label>' if to else ""
    return f"""<h1>New message</h1><form method=post action="{action}">{recipient}
    <input type=hidden name=csrf_token value=Zk3x9QpL7vB2mN8rT5wY1cH6>
    <label>Message <textarea name=message></textarea></label><button>Send</button></form>"""


DELETE_FORM = """<h1>Shopping list</h1>
<form method=post action=/notes/7/delete><button>Delete note</button></form>"""

UPLOAD_FORM = """<form method=post action=/files enctype=multipart/form-data>
<label>Attachment <input type=file name=file></label><button>Upload</button></form>"""

ORDER_FORM = """<h1>Your order</h1>
<table><tr><td>Blue kettle<td>€39.95<tr><th>Order total<td>€39.95</table>
<form method=post action=/orders><input type=hidden name=basket value=12>
<button>Place order</button></form>"""


def send(agent: Agent, url: str, text: str | None = None) -> str:
    """Sends a message from a `message_form`: by default one that is like no other."""
    agent.open(url)
    agent.type("Message", text or f"Note number {next(SERIALS)}")
    return agent.click("Send")


# Lets a page tell its site what happened in it, by a read that needs no card.
TELLING = "<script>const tell = what => fetch('/heard?' + new URLSearchParams({what}))</script>"


def heard(site: Site) -> list[str]:
    return [request.query["what"] for request in site.at("/heard")]
