"""What a test does as the agent, whether it connects over MCP or stands in for the model."""

import concurrent.futures
import re
from abc import ABC, abstractmethod
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from harness.owner import Owner


@dataclass(frozen=True)
class Result:
    text: str
    failed: bool = False
    pictures: list[bytes] = field(default_factory=list)


def ref_in(outline: str, role: str, name: str) -> str:
    """The first element of this role with this name, or else with a name that holds it."""
    elements = re.findall(rf'- {role} "(.*)".*?\[ref=(\w+)\]', outline)
    refs = [ref for words, ref in elements if words == name] or [
        ref for words, ref in elements if name in words
    ]
    assert refs, f'no {role} "{name}" in:\n{outline}'
    return str(refs[0])


class Agent(ABC):
    def __init__(self, owner: Owner) -> None:
        self._owner = owner

    @abstractmethod
    def begin(self, tool: str, /, **arguments: Any) -> Future[Result]:
        """Calls a tool in the background."""

    @abstractmethod
    def close(self) -> None:
        """Ends the task."""

    def result(self, call: Future[Result]) -> Result:
        """Waits for a call, while the owner deals with cards."""

        def is_done() -> bool:
            return bool(concurrent.futures.wait([call], timeout=0.1).done)

        if not is_done():
            self._owner.until(is_done, "a tool's result")
        return call.result()

    def call(self, tool: str, /, **arguments: Any) -> str:
        result = self.result(self.begin(tool, **arguments))
        assert not result.failed, f"{tool} failed: {result.text}"
        return result.text

    def error(self, tool: str, /, **arguments: Any) -> str:
        result = self.result(self.begin(tool, **arguments))
        assert result.failed, f"{tool} succeeded: {result.text}"
        return result.text

    def open(self, url: str) -> str:
        return self.call("browser_navigate", url=url)

    def outline(self) -> str:
        return self.call("browser_snapshot")

    def ref(self, role: str, name: str) -> str:
        return ref_in(self.call("browser_find", text=name), role, name)

    def click(self, name: str, role: str = "button") -> str:
        return self.call("browser_click", target=self.ref(role, name))

    def begin_click(self, name: str, role: str = "button") -> Future[Result]:
        return self.begin("browser_click", target=self.ref(role, name))

    def type(self, name: str, text: str, role: str = "textbox", submit: bool = False) -> str:
        return self.call("browser_type", target=self.ref(role, name), text=text, submit=submit)

    def fill(self, values: dict[str, str]) -> str:
        fields = [{"target": self.ref("textbox", name), "value": value} for name, value in values.items()]
        return self.call("browser_fill_form", fields=fields)

    def wait_for(self, text: str) -> str:
        return self.call("browser_wait_for", text=text)
