"""The agents. Each takes one task after another, and sends notes by page, by app and by command."""

import concurrent.futures
import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

from harness.agent import Agent, ref_in
from harness.run import Run
from harness.web import Site
from soak.town import FailingModel, Town

# Seconds. No card waits half as long.
STUCK = 240
ERRANDS_A_TASK = (1, 8)


class Setback(Exception):
    """An errand cannot go on. While things break, that is no fault."""


class TaskOver(Setback):
    """Neither can its task."""


class Worker:
    def __init__(self, town: Town, name: str, is_built_in: bool) -> None:
        self.name = name
        self._town = town
        self._is_built_in = is_built_in
        self._chance = town.chance_for(name)
        self._crashes: dict[str, str | None] = {}
        self._ways: dict[str, Callable[[Agent, Site, str], None]] = {
            "form": lambda agent, site, note: self._by_page(agent, f"{site.origin}/form", note),
            "script": lambda agent, site, note: self._by_page(agent, f"{site.origin}/script", note),
            "command": self._by_command,
            "app": self._by_app,
        }

    def work(self, over: threading.Event, pause: float) -> None:
        while not over.is_set():
            with contextlib.suppress(TaskOver), self._task() as agent:
                for _ in range(self._chance.randint(*ERRANDS_A_TASK)):
                    if over.wait(self._chance.uniform(0, 2 * pause)):
                        return
                    self._errand(agent)

    def prove(self) -> None:
        """Once nothing breaks any more, every way must work again."""
        with self._task() as agent:
            for way, send in self._ways.items():
                note = self._town.new_note(None)
                send(agent, self._town.asking, note)
                assert self._town.arrivals()[note], f"{note} did not arrive by {way} after the storm"

    def _errand(self, agent: Agent) -> None:
        way = self._chance.choice(list(self._ways))
        site = self._chance.choice([self._town.asking, self._town.trusted])
        note = self._town.new_note(None if way == "app" else site)
        # A careless agent does the same again, whatever came of it.
        for _ in range(self._chance.choice([1, 1, 2])):
            self._town.happened[f"Errands by {way}"] += 1
            try:
                self._ways[way](agent, site, note)
            except TaskOver:
                raise
            except Setback:
                self._town.happened["Errands that broke off"] += 1

    def _by_page(self, agent: Agent, url: str, note: str) -> None:
        outline = self._call(agent, "browser_navigate", url=url)
        if "Send" not in outline.rpartition("textbox")[2]:
            raise Setback(outline)
        self._call(agent, "browser_type", target=ref_in(outline, "textbox", "Message"), text=note)
        self._call(agent, "browser_click", target=ref_in(outline, "button", "Send"))

    def _by_command(self, agent: Agent, site: Site, note: str) -> None:
        self._call(
            agent, "run_command", command=f"sleep 900 & curl -s -d message={note} {site.origin}/messages"
        )

    def _by_app(self, agent: Agent, _: Site, note: str) -> None:
        # A repeat must have the same arguments, or it would be another action.
        if note not in self._crashes:
            self._crashes = {note: self._town.mishap("App", 0.1, "crash")}
        crash = self._crashes[note]
        self._call(agent, f"{self.name}__post_note", message=note, **{"then": crash} if crash else {})

    def _call(self, agent: Agent, tool: str, /, **arguments: Any) -> str:
        try:
            call = agent.begin(tool, **arguments)
            if self._town.mishap("Agent", 0.01, "left during a call"):
                concurrent.futures.wait([call], self._chance.uniform(0, 1))
                raise TaskOver("it left")
            result = call.result(STUCK)
        except AssertionError as ended:  # How a run says that its task is over.
            raise TaskOver(ended) from ended
        except TimeoutError:
            self._town.faults.append(f"{self.name} is stuck in {tool} {arguments}")
            raise TaskOver("it is stuck") from None
        if 'card "last"' in result.text or "Waiting for approval" in result.text:
            self._town.happened["Calls that outlasted their client's patience"] += 1
            return self._call(agent, "wait_for_approval", card="last")
        if "fault of its own" in result.text:
            self._town.faults.append(f"{self.name}, {tool}: {result.text}")
        if result.failed:
            raise Setback(result.text)
        return result.text

    @contextlib.contextmanager
    def _task(self) -> Iterator[Agent]:
        world, options = self._town.world, ("--agent", self.name)
        self._town.happened["Tasks"] += 1
        if not self._is_built_in:
            with contextlib.closing(world.connect(*options)) as client:
                yield client
            return
        model = FailingModel(self._town, self._chance.choice(["openai", "anthropic"]))
        run = Run(world.tapfirst, world.owner, model, "Send some notes", options=options)
        with contextlib.closing(run), contextlib.ExitStack() as ending:
            ending.callback(model.says, "Nobody reads this.")  # Releases a request that still waits.
            yield run
            run.finish()
