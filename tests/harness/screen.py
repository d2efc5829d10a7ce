"""The owner at the latest task's screen, over its WebSocket."""

import contextlib
import queue
from collections.abc import Callable, Iterator
from typing import Any

from aiohttp import ClientSession, ClientWebSocketResponse, WSMsgType
from anyio.from_thread import BlockingPortal, start_blocking_portal

from harness.api import Api
from harness.installation import Installation
from harness.waiting import until


class Screen:
    def __init__(self, portal: BlockingPortal, socket: ClientWebSocketResponse) -> None:
        self.page: Any = None
        self._portal = portal
        self._socket = socket
        self._control: queue.Queue[bool] = queue.Queue()
        self._errors: list[str] = []
        portal.start_task_soon(self._listen)

    def input(self, sort: str, **details: Any) -> None:
        self._portal.call(self._socket.send_json, {"type": "input", "input": {"type": sort, **details}})

    def click(self, x: float, y: float) -> None:
        for step in ("mouse_down", "mouse_up"):
            self.input(step, x=x, y=y)

    def press(self, *keys: str) -> None:
        for key in keys:
            for step in ("key_down", "key_up"):
                self.input(step, key=key)

    def until(self, condition: Callable[[Any], Any], what: str) -> Any:
        """Waits for something about the `page` message."""

        def look() -> Any:
            assert not self._errors
            return self.page and condition(self.page)

        return until(look, what)

    def arrives_at(self, start: str) -> None:
        def has_loaded(page: Any) -> bool:
            return (page["url"] or "").startswith(start) and not any(tab["loading"] for tab in page["tabs"])

        self.until(has_loaded, start)

    def set_control(self, yours: bool) -> None:
        self._portal.call(self._socket.send_json, {"type": "take_over" if yours else "hand_back"})
        until(
            lambda: not self._control.empty() and self._control.get() == yours, "the screen to change hands"
        )

    async def _listen(self) -> None:
        async for message in self._socket:
            said = message.json() if message.type == WSMsgType.TEXT else {"type": "picture"}
            if said["type"] == "page":
                self.page = said
            elif said["type"] == "control":
                self._control.put(bool(said["yours"]))
            elif said["type"] == "error":
                self._errors.append(said["error"])


@contextlib.contextmanager
def taken_over(tapfirst: Installation) -> Iterator[Screen]:
    """Hands back at the end of the block."""
    url = f"{tapfirst.origin}/api/tasks/{tapfirst.latest_task()['id']}/screen"
    protocols = ["tapfirst", f"bearer.{Api(tapfirst).token}"]

    @contextlib.asynccontextmanager
    async def connected() -> Any:
        async with ClientSession() as session, session.ws_connect(url, protocols=protocols) as socket:
            yield socket

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(connected()) as socket:
        screen = Screen(portal, socket)
        screen.set_control(True)
        yield screen
        if tapfirst.latest_task().get("taken_over"):
            screen.set_control(False)
