"""The built-in agent: `tapfirst run`, with the test as its scripted model."""

import subprocess
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from harness.agent import Agent, Result
from harness.installation import BINARY, Installation
from harness.owner import Owner
from harness.scripted_model import KEY, KEY_VARIABLES, ScriptedModel
from harness.waiting import PATIENCE


class Run(Agent):
    """It has no terminal, so its cards wait for the owner's answer from elsewhere."""

    def __init__(
        self,
        tapfirst: Installation,
        owner: Owner,
        model: ScriptedModel,
        goal: str,
        key: str = KEY,
        options: Sequence[str] = (),
    ) -> None:
        super().__init__(owner)
        tapfirst.start()
        self.model = model
        self.output = ""
        self._calls: list[Future[Result]] = []
        self._process = subprocess.Popen(
            [BINARY, "run", goal, "--model", model.name, "--base-url", model.base_url, *options],
            env={**tapfirst.environment, KEY_VARIABLES[model.wire]: key},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self._reader = threading.Thread(target=self._read_to_the_end)
        self._reader.start()

    def begin(self, tool: str, /, **arguments: Any) -> Future[Result]:
        assert self._process.poll() is None, f"the task has ended: {self.output}"
        self._calls.append(self.model.calls(tool, arguments))
        return self._calls[-1]

    def finish(self, reply: str = "That is all.") -> int:
        """Replies with no tool call, and returns the exit status."""
        self.model.says(reply)
        return self.exit_status()

    def exit_status(self) -> int:
        self._reader.join(PATIENCE)
        return self._process.wait(0)

    def close(self) -> None:
        self._process.kill()
        self._reader.join()

    def _read_to_the_end(self) -> None:
        self.output = self._process.communicate()[0]
        for call in self._calls:
            if not call.done():
                call.set_exception(AssertionError(f"the task ended during a tool call: {self.output}"))


class Firing(Agent):
    """One firing of a routine."""

    def __init__(self, owner: Owner, model: ScriptedModel) -> None:
        super().__init__(owner)
        self.model = model

    def begin(self, tool: str, /, **arguments: Any) -> Future[Result]:
        return self.model.calls(tool, arguments)

    def close(self) -> None:
        self.model.says("That is all.")
