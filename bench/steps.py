"""The steps that are timed. Each lasts until an observation shows its effect."""

import contextlib
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto
from pathlib import Path

from bench import processes
from bench.pages import BUSY_PATHS, FIELDS, LARGE, LARGE_PASSAGE, LARGE_QUERY
from bench.tools import McpTool, Setup, Tool

# Takes the tool and the outline of the page that it is on, and returns the next observation.
Action = Callable[[Tool, str], str]


class Group(IntEnum):
    PLAIN = auto()
    # The page's own delay sets the time, so a ratio would say little.
    DELAYED = auto()
    BUSY = auto()


@dataclass(frozen=True)
class Step:
    title: str
    page: str
    action: Action
    effect: str
    # What a tool may search for, where the effect lies beyond its first observation.
    query: str | None = None
    group: Group = Group.PLAIN


@dataclass(frozen=True)
class Sample:
    ms: float
    missed_at_first: bool
    bytes_read: int
    # From the effect, by the page's own clock, until the observation that shows it has been read.
    lag_ms: float | None


@dataclass
class Results:
    tool: type[Tool]
    version: str = ""
    samples: dict[Step, list[Sample]] = field(default_factory=dict)
    tool_list_bytes: int | None = None
    processes_at_end: list[processes.Process] = field(default_factory=list)


def ref(outline: str, role: str, name: str) -> str:
    line = next(line for line in outline.splitlines() if f'{role} "{name}' in line)
    return str(re.findall(r"ref=(\w+)", line)[0])


def go(path: str) -> Action:
    return lambda tool, _: tool.navigate(tool.setup.origin + path)


def press(name: str) -> Action:
    return lambda tool, outline: tool.click(ref(outline, "button", name))


def start(tool: Tool, outline: str) -> str:
    tool.start()
    return go("/small")(tool, outline)


def open_and_press(path: str) -> Action:
    return lambda tool, outline: press("Toggle")(tool, go(path)(tool, outline))


def fill_and_submit(tool: Tool, outline: str) -> str:
    tool.fill({ref(outline, "textbox", name): f"value of {name}" for name in FIELDS})
    return press("Submit")(tool, outline)


COLD_START = Step("Cold start", "", start, "SmallPage")
LARGE_PAGE = Step("Open the large page", "/small", go(LARGE), LARGE_PASSAGE, query=LARGE_QUERY)
# The large page is last, so that memory is read after it.
WARM_STEPS = [
    Step("Open a small page", "/form", go("/small"), "SmallPage"),
    Step("Click", "/small", press("Toggle"), "EffectShown"),
    Step("Click that posts", "/small", press("Save"), "Received1Values"),
    Step("Ten fields and submit", "/form", fill_and_submit, "Received10Values"),
    Step("Effect after a 150 ms timer", "/small", press("Timer150"), "EffectShown", group=Group.DELAYED),
    Step("Effect after a 300 ms fetch", "/small", press("Fetch300"), "EffectShown", group=Group.DELAYED),
    Step("Effect after a 1,500 ms fetch", "/small", press("Fetch1500"), "EffectShown", group=Group.DELAYED),
    *(
        Step(
            f"Open and click, with {activity}",
            "/small",
            open_and_press(path),
            "EffectShown",
            group=Group.BUSY,
        )
        for activity, path in BUSY_PATHS.items()
    ),
    LARGE_PAGE,
]


def timed(tool: Tool, step: Step, outline: str) -> Sample:
    began = time.perf_counter()
    seen = [step.action(tool, outline)]
    if step.query and step.effect not in seen[-1]:
        seen.append(tool.search(step.query))
    missed = step.effect not in seen[-1]
    while step.effect not in seen[-1]:
        if time.perf_counter() - began > 30:
            raise RuntimeError(f"{tool.title} never showed {step.effect!r}, only: {seen[-1][:500]}")
        time.sleep(0.01)
        seen.append(tool.observe())
    ms = (time.perf_counter() - began) * 1000
    happened = re.search(r"EffectShown at (\d+)", seen[-1])
    lag = time.time() * 1000 - int(happened[1]) if happened else None
    return Sample(ms, missed, sum(len(text.encode()) for text in seen), lag)


@contextlib.contextmanager
def fresh(kind: type[Tool], setup: Setup) -> Iterator[Tool]:
    """The tool with an empty home folder. Nothing that it starts outlives this."""
    with tempfile.TemporaryDirectory(prefix="bench") as home:
        try:
            tool = kind(setup, Path(home))
            yield tool
            tool.stop()
        finally:
            processes.end_descendants()


def measure(kind: type[Tool], setup: Setup, rounds: int, groups: list[Group]) -> Results:
    """Every step gets one more round than asked, and the first is dropped as a warm-up."""
    results = Results(kind)
    cold = []
    if COLD_START.group in groups:
        for _ in range(rounds + 1):
            with fresh(kind, setup) as tool:
                cold.append(timed(tool, COLD_START, ""))
        results.samples[COLD_START] = cold[1:]

    with fresh(kind, setup) as tool:
        results.version = tool.version()
        tool.start()
        if isinstance(tool, McpTool):
            results.tool_list_bytes = tool.tool_list_bytes()
        for step in (step for step in WARM_STEPS if step.group in groups):
            samples = []
            for _ in range(rounds + 1):
                outline = tool.navigate(setup.origin + step.page)
                time.sleep(0.15)  # A model would be thinking, and the browser falls idle.
                samples.append(timed(tool, step, outline))
            results.samples[step] = samples[1:]
        results.processes_at_end = list(processes.running())
    return results
