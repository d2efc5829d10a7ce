"""All that a solver has: the public tools, their outlines and their screenshots."""

import io
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PIL import Image

from harness.agent import Agent, Result

QUOTED = r'"(?:[^"\\]|\\.)*"'
LINE = re.compile(rf" *- (\w+)(?: ({QUOTED}))?(.*?)(?: \[ref=(\w+)\])?(?:: ({QUOTED}))?")
CALL_LIMIT = 90

Point = tuple[float, float]


class Stuck(Exception):
    """A tool failed, or the page does not show what the solver needs."""


@dataclass(frozen=True)
class Line:
    role: str
    name: str
    states: str
    ref: str
    value: str


def target(thing: Line | Point) -> str:
    return thing.ref if isinstance(thing, Line) else f"{thing[0]:.0f},{thing[1]:.0f}"


class Page:
    def __init__(self, agent: Agent, url: str) -> None:
        self._agent = agent
        self.last_outline = self.call("browser_navigate", url=url).text
        self._is_fresh: bool = True
        self.goal = self.lines[0].name

    def call(self, tool: str, **arguments: Any) -> Result:
        self._is_fresh = False
        result = self._agent.begin(tool, **arguments).result(CALL_LIMIT)
        if result.failed:
            raise Stuck(f"{tool}: {result.text}")
        return result

    @property
    def lines(self) -> list[Line]:
        if not self._is_fresh:
            self.last_outline, self._is_fresh = self.call("browser_snapshot").text, True
        found = filter(None, map(LINE.fullmatch, self.last_outline.splitlines()))
        return [
            Line(line[1], json.loads(line[2] or '""'), line[3], line[4] or "", json.loads(line[5] or '""'))
            for line in found
        ]

    def asks(self, pattern: str) -> tuple[str, ...]:
        """The groups of a pattern in the task's wording."""
        if found := re.search(pattern, self.goal):
            return found.groups()
        raise Stuck(f"the task is not worded like {pattern}")

    def all(self, role: str = "", name: str | None = None, state: str = "") -> list[Line]:
        """The lines below the task's wording that have this role and name, and this among their states."""
        return [
            line
            for line in self.lines[1:]
            if role in ("", line.role) and name in (None, line.name) and state in line.states
        ]

    def one(self, role: str = "", name: str | None = None, state: str = "") -> Line:
        for line in self.all(role, name, state):
            return line
        raise Stuck(f"no line like {role} {name or ''} {state}")

    def after(self, line: Line) -> list[Line]:
        refs = [each.ref or each for each in self.lines]
        return self.lines[refs.index(line.ref or line) + 1 :]

    def picture(self, of: Line | None = None) -> Image.Image:
        was_fresh = self._is_fresh
        [png] = self.call("browser_take_screenshot", target=of and of.ref).pictures
        self._is_fresh = was_fresh
        return Image.open(io.BytesIO(png)).convert("RGB")

    def click(self, *things: Line | Point) -> None:
        for thing in things:
            self.call("browser_click", target=target(thing))

    def hover(self, thing: Line | Point) -> None:
        self.call("browser_hover", target=target(thing))

    def drag(self, start: Line | Point, end: Line | Point) -> None:
        self.call("browser_drag", startTarget=target(start), endTarget=target(end))

    def type(self, field: Line, text: object, **how: bool) -> None:
        self.call("browser_type", target=field.ref, text=str(text), **how)

    def fill(self, values: dict[Line, str]) -> None:
        fields = [{"target": field.ref, "value": value} for field, value in values.items()]
        self.call("browser_fill_form", fields=fields)

    def press(self, key: str, times: int = 1) -> None:
        if times > 0:
            self.call("browser_press_key", key=key, times=times)

    def wait(self, seconds: float) -> None:
        self.call("browser_wait_for", time=seconds)

    def submit(self, name: str = "Submit") -> None:
        self.click(self.one("button", name))

    def answer(self, text: object) -> None:
        """Types into the last field, and submits."""
        button = self.one("button", "Submit")
        self.type(self.all("textbox")[-1], text)
        self.click(button)


Solver = Callable[[Page], None]
SOLVERS: dict[str, Solver] = {}


def solves(*tasks: str) -> Callable[[Solver], Solver]:
    def register(solver: Solver) -> Solver:
        SOLVERS.update(dict.fromkeys(tasks, solver))
        return solver

    return register
