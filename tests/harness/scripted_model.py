"""A model server whose every reply comes from the test, in the OpenAI or the Anthropic wire format."""

import json
import queue
from asyncio import sleep
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal

from aiohttp import web

from harness.agent import Result
from harness.web import Site

Wire = Literal["openai", "anthropic"]
KEY = "the-right-key"
KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}


@dataclass(frozen=True)
class ToolCall:
    id: str
    tool: str
    arguments: dict[str, Any]


class ScriptedModel:
    """A request waits until the test has a reply for it. One with another key than `key` gets 401."""

    def __init__(self, site: Site, wire: Wire, key: str | None = KEY) -> None:
        self.wire = wire
        # It starts with a name that has a listed price, so that no test needs to give one.
        self.name = f"{wire}:claude-sonnet-4-5-scripted"
        self.base_url = f"{site.origin}/v1"
        self.requests: list[Any] = []
        self._key = key
        self._replies: queue.SimpleQueue[str | ToolCall] = queue.SimpleQueue()
        self._results: dict[str, Future[Result]] = {}
        site.route("/v1/chat/completions" if wire == "openai" else "/v1/messages", self._respond)

    def says(self, text: str) -> None:
        self._replies.put(text)

    def calls(self, tool: str, arguments: dict[str, Any]) -> Future[Result]:
        """The result is what the next request reports for this call."""
        call = ToolCall(f"call_{len(self._results)}", tool, arguments)
        result = self._results[call.id] = Future()
        self._replies.put(call)
        return result

    async def _respond(self, request: web.Request) -> web.Response:
        key = request.headers.get("x-api-key") or request.headers.get("Authorization", "").removeprefix(
            "Bearer "
        )
        if self._key and key != self._key:
            error = {"type": "authentication_error", "message": "invalid key"}
            return web.json_response({"type": "error", "error": error}, status=401)
        body = await request.json()
        self.requests.append(body)
        for call_id, text in tool_results(body["messages"]):
            if call_id in self._results and not self._results[call_id].done():
                self._results[call_id].set_result(Result(text))
        while self._replies.empty():
            await sleep(0.01)
        assert body["stream"], "the scripted model only streams"
        events = openai_events if self.wire == "openai" else anthropic_events
        return web.Response(text="".join(events(self._replies.get())), content_type="text/event-stream")


def tool_results(messages: list[Any]) -> Iterator[tuple[str, str]]:
    def text_of(content: Any) -> str:
        return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)

    for message in messages:
        if message["role"] == "tool":
            yield message["tool_call_id"], text_of(message["content"])
        elif isinstance(message.get("content"), list):
            blocks = (block for block in message["content"] if block["type"] == "tool_result")
            yield from ((block["tool_use_id"], text_of(block["content"])) for block in blocks)


def halves(text: str) -> list[str]:
    """Real servers cut text and arguments anywhere."""
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def openai_events(reply: str | ToolCall | list[ToolCall]) -> Iterator[str]:
    def chunk(**fields: Any) -> str:
        return f"data: {json.dumps({'id': 'reply', 'object': 'chat.completion.chunk', **fields})}\n\n"

    def delta(finish: str | None = None, **change: Any) -> str:
        return chunk(choices=[{"index": 0, "delta": change, "finish_reason": finish}])

    yield delta(role="assistant")
    if isinstance(reply, str):
        yield from (delta(content=half) for half in halves(reply))
        yield delta("stop")
    else:
        for at, call in enumerate(reply if isinstance(reply, list) else [reply]):
            function = {"name": call.tool, "arguments": ""}
            yield delta(tool_calls=[{"index": at, "id": call.id, "type": "function", "function": function}])
            for half in halves(json.dumps(call.arguments)):
                yield delta(tool_calls=[{"index": at, "function": {"arguments": half}}])
        yield delta("tool_calls")
    yield chunk(choices=[], usage={"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110})
    yield "data: [DONE]\n\n"


def anthropic_events(reply: str | ToolCall) -> Iterator[str]:
    def event(kind: str, **fields: Any) -> str:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    block: dict[str, Any]
    if isinstance(reply, str):
        block, stop = {"type": "text", "text": ""}, "end_turn"
        deltas = [{"type": "text_delta", "text": half} for half in halves(reply)]
    else:
        block, stop = {"type": "tool_use", "id": reply.id, "name": reply.tool, "input": {}}, "tool_use"
        deltas = [
            {"type": "input_json_delta", "partial_json": half} for half in halves(json.dumps(reply.arguments))
        ]
    usage = {"input_tokens": 100, "output_tokens": 1}
    message = {"id": "reply", "type": "message", "role": "assistant", "content": [], "usage": usage}
    yield event("message_start", message=message)
    yield event("content_block_start", index=0, content_block=block)
    yield from (event("content_block_delta", index=0, delta=delta) for delta in deltas)
    yield event("content_block_stop", index=0)
    yield event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": 10})
    yield event("message_stop")
