"""What the agents work on: two sites, an app for each agent and a scripted model. All fail at times."""

import itertools
import random
import re
import threading
from collections import Counter

from aiohttp import web

from harness.connected import ScriptedApp, tool
from harness.pages import message_form
from harness.scripted_model import ScriptedModel, Wire
from harness.web import Site, html
from harness.world import World

NOTE = re.compile(r"note\d+x")
SCRIPT_FORM = """<label>Message <textarea id=message></textarea></label><h2 id=out></h2>
<button onclick="fetch('/messages', {method: 'POST', body: JSON.stringify({message: message.value})})
.then(reply => out.innerText = reply.status)">Send</button>"""


class Town:
    """Every change carries a note that is like no other, and is counted where it arrives."""

    def __init__(self, world: World, agents: list[str], seed: int) -> None:
        self.world = world
        self.seed = seed
        self.stormy = threading.Event()
        self.happened: Counter[str] = Counter()
        self.faults: list[str] = []
        self.allowed: set[str] = set()
        self._serials = itertools.count()
        self._chance = self.chance_for("town")
        self.asking, self.trusted = self._site("asks.example"), self._site("trusted.example")
        world.tapfirst.rule("allow", "send", self.trusted.name)
        self._apps = []
        for agent in agents:
            world.tapfirst.command("agent", "add", agent)
            self._apps.append(ScriptedApp(world.tapfirst, agent, [tool("post_note")], "--agent", agent))

    def chance_for(self, who: str) -> random.Random:
        return random.Random(f"{self.seed} {who}")

    def new_note(self, site: Site | None) -> str:
        note = f"note{next(self._serials)}x"
        if site is self.trusted:
            self.allowed.add(note)
        return note

    def arrivals(self) -> Counter[str]:
        sent = [write.body.decode() for write in self.asking.writes + self.trusted.writes]
        sent += [call["message"] for app in self._apps for call in app.calls]
        return Counter(note for text in sent for note in NOTE.findall(text))

    def mishap(self, whose: str, odds: float, *sorts: str) -> str | None:
        if not self.stormy.is_set() or self._chance.random() > odds:
            return None
        sort = self._chance.choice(sorts)
        self.happened[f"{whose}: {sort}"] += 1
        return sort

    def _site(self, host: str) -> Site:
        site = self.world.known_site(host)
        self.world.tapfirst.rule("allow", "network", host)
        site.page(message_form(), "/form")
        site.page(SCRIPT_FORM, "/script")
        site.route("/messages", self._take_message)
        return site

    async def _take_message(self, request: web.Request) -> web.Response:
        """By now the message has been counted, so whatever goes wrong leaves its outcome unknown."""
        mishap = self.mishap("Site", 0.15, "hung up", "502")
        if mishap == "hung up" and request.transport:
            request.transport.abort()
        return html("<h1>Try again</h1>", 502) if mishap else html("<h1>Thank you</h1>")


class FailingModel(ScriptedModel):
    def __init__(self, town: Town, wire: Wire) -> None:
        super().__init__(town.world.web.private_site(), wire)
        self._town = town

    async def _respond(self, request: web.Request) -> web.Response:
        self.requests.clear()
        match self._town.mishap("Model", 0.08, "hung up", "cut short", "429", "500"):
            case None:
                return await super()._respond(request)
            case "429" | "500" as status:
                return web.json_response({"error": {"message": "Not now"}}, status=int(status))
            case "hung up" if request.transport:
                request.transport.abort()
        return web.Response(text='data: {"id": "rep', content_type="text/event-stream")
