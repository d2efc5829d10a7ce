"""An outside agent: the official MCP client, on `tapfirst mcp`."""

import base64
import contextlib
import sys
from concurrent.futures import Future
from typing import Any

from anyio.from_thread import BlockingPortal
from mcp import Client, StdioServerParameters, stdio_client
from mcp.types import ImageContent, TextContent, Tool

from harness.agent import Agent, Result
from harness.installation import Installation
from harness.owner import Owner


class McpAgent(Agent):
    def __init__(self, portal: BlockingPortal, tapfirst: Installation, owner: Owner, *options: str) -> None:
        super().__init__(owner)
        tapfirst.start()
        program = str(tapfirst.program)
        server = StdioServerParameters(command=program, args=["mcp", *options], env=tapfirst.environment)
        self._portal = portal
        self._connection = contextlib.ExitStack()
        client = Client(stdio_client(server, errlog=sys.stderr))
        self._client = self._connection.enter_context(portal.wrap_async_context_manager(client))

    def tools(self) -> list[Tool]:
        return self._portal.call(self._client.list_tools).tools

    def begin(self, tool: str, /, **arguments: Any) -> Future[Result]:
        return self._portal.start_task_soon(self._call, tool, arguments)

    def close(self) -> None:
        self._connection.close()

    async def _call(self, tool: str, arguments: dict[str, Any]) -> Result:
        result = await self._client.call_tool(tool, arguments)
        return Result(
            text="\n".join(part.text for part in result.content if isinstance(part, TextContent)),
            failed=result.is_error,
            pictures=[
                base64.b64decode(part.data) for part in result.content if isinstance(part, ImageContent)
            ],
        )
