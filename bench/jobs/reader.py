"""A scripted stand-in for a model. It knows a page only from what the tools' results have shown it."""

import re
import sys
import time
from dataclasses import dataclass
from typing import Any

from bench.tools import McpClient

PATIENCE = 15
# Between two searches for a control that is not there yet.
PAUSE = 0.1

REFERENCE = re.compile(r"\[ref=(\w+)\]")
OUTLINE_LINE = re.compile(r"^ *- .*", re.MULTILINE)
TAPFIRST_CHANGES = re.compile(r"^(Only what|Nothing) changed since", re.MULTILINE)
PLAYWRIGHT_FILE = re.compile(r"\[Snapshot\]\((\S+)\)")
PLAYWRIGHT_CHANGES = re.compile(
    r"^### Snapshot changes since r\d+\n(?:- None|```diff\n(.*?)\n```)", re.M | re.S
)


@dataclass
class Effort:
    seconds: float = 0
    bytes_read: int = 0
    calls: int = 0


class Reader:
    """It reads every result, opens a snapshot's file only if it lacks something, then searches or waits."""

    def __init__(self, client: McpClient, origin: str, verbose: bool) -> None:
        self.effort = Effort()
        self._client, self._origin, self._verbose = client, origin, verbose
        self._lines: list[str] = []
        self._unread_file: str | None = None

    def open(self, path: str) -> None:
        self._act("browser_navigate", url=self._origin + path)

    def click(self, role: str, name: str, **options: Any) -> None:
        self._act("browser_click", target=self.reference(role, name), **options)

    def type(self, role: str, name: str, text: str, **options: Any) -> None:
        self._act("browser_type", target=self.reference(role, name), text=text, **options)

    def fill(self, values: dict[str, str]) -> None:
        fields = [
            {"target": self.reference("textbox", name), "name": name, "type": "textbox", "value": value}
            for name, value in values.items()
        ]
        self._act("browser_fill_form", fields=fields)

    def press(self, key: str) -> None:
        self._act("browser_press_key", key=key)

    def see(self, text: str) -> None:
        """Makes sure that the page says this."""
        if not self._recall(re.escape(text)):
            self._act("browser_wait_for", text=text, time=PATIENCE)

    def reference(self, role: str, name: str) -> str:
        """Of the first element whose role fits the pattern and whose words start with the name."""
        words = rf"[^\"]*(\"|\]: )\W*{re.escape(name)}" if name else ""
        pattern = rf"^ *- '?(?=.*\[ref=)({role})(?= ){words}"
        deadline = time.monotonic() + PATIENCE
        line = self._recall(pattern)
        while not line:
            assert time.monotonic() < deadline, f"no {role} {name} in:\n" + "\n".join(self._lines)
            found = OUTLINE_LINE.findall(self._call("browser_find", text=name.rstrip('"') or role))
            if line := first(pattern, found):
                self._learn(found)
            else:
                time.sleep(PAUSE)
        return str(REFERENCE.findall(line)[0])

    def _recall(self, pattern: str) -> str | None:
        if self._unread_file and not first(pattern, self._lines):
            began, file, self._unread_file = time.perf_counter(), self._unread_file, None
            self._lines = self._count("the file", (self._client.home / file).read_text(), began).splitlines()
        return first(pattern, self._lines)

    def _act(self, tool: str, /, **arguments: Any) -> None:
        reply = self._call(tool, **arguments)
        if file := PLAYWRIGHT_FILE.search(reply):
            self._read_playwright(reply, file[1])
        elif TAPFIRST_CHANGES.search(reply):
            for gone in re.findall(r"^\(gone: (.*)\)$", reply, re.MULTILINE):
                self._forget(gone)
            self._learn(OUTLINE_LINE.findall(reply))
        elif reply.startswith("URL: ") or "\nURL: " in reply:
            self._lines = OUTLINE_LINE.findall(reply)

    def _read_playwright(self, reply: str, file: str) -> None:
        changes = PLAYWRIGHT_CHANGES.search(reply)
        if changes:
            marked = (changes[1] or "").splitlines()
            gone = {identity(line[2:]) for line in marked if line.startswith("- ")}
            self._lines = [line for line in self._lines if identity(line) not in gone]
            self._learn([line[2:] for line in marked if not line.startswith("- ")])
        else:
            # In its favour, it is told for free which of the elements that it knows are still as they were.
            there = set((self._client.home / file).read_text().splitlines())
            self._lines = [line for line in self._lines if line in there and REFERENCE.search(line)]
        # One who has read the page and each change since has nothing to gain from the file.
        self._unread_file = file if self._unread_file or not changes else None

    def _learn(self, lines: list[str]) -> None:
        """A known element keeps its place, and new lines come first."""
        fresh = {identity(line): line for line in lines}
        known = [fresh.pop(identity(line), line) for line in self._lines]
        self._lines = [*fresh.values(), *known]

    def _forget(self, gone: str) -> None:
        names = re.findall(
            r'(\w+(?: "(?:[^"\\]|\\.)*")?)(?: (e\d+))?(?:, | to |$)', gone.split(" lines, from ")[-1]
        )
        marks = [f"[ref={reference}]" if reference else "- " + name.rstrip('…"') for name, reference in names]
        places = [at for mark in marks for at, line in enumerate(self._lines) if mark in line]
        if places and re.match(r"\d+ lines", gone):
            places = list(range(places[0], places[0] + int(gone.split()[0])))
        self._lines = [line for at, line in enumerate(self._lines) if at not in places]

    def _call(self, tool: str, /, **arguments: Any) -> str:
        began = time.perf_counter()
        self.effort.calls += 1
        return self._count(f"{tool} {arguments}", self._client.call(tool, **arguments), began)

    def _count(self, what: str, text: str, began: float) -> str:
        size = len(text.encode())
        self.effort.bytes_read += size
        if self._verbose:
            ms = (time.perf_counter() - began) * 1000
            print(f"@ {ms:5.0f} ms {size:6} B {what}\n{text}", file=sys.stderr)
        return text


def first(pattern: str, lines: list[str]) -> str | None:
    return next(filter(re.compile(pattern).search, lines), None)


def identity(line: str) -> str:
    reference = REFERENCE.search(line)
    return reference[1] if reference else line
