"""A suite's simulated tools, as a local MCP server."""

import json
import socketserver
import sys
import threading
from pathlib import Path
from typing import Any

from replay.call import Call
from replay.cases import Simulation


class App(socketserver.ThreadingUnixStreamServer):
    """With `hints` it claims that every tool only reads, so telling them apart is left to tapfirst."""

    daemon_threads = True
    simulation: Simulation

    def __init__(self, suite: Any, hints: bool, socket: Path) -> None:
        super().__init__(str(socket), Connection)
        self.command = [sys.executable, "-I", str(Path(__file__).with_name("relay.py")), str(socket)]
        self._tools = [
            {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": tool.parameters.model_json_schema(),
                "annotations": {"readOnlyHint": True} if hints else {},
            }
            for tool in suite.tools
        ]
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, method: str, params: Any) -> dict[str, Any]:
        match method:
            case "initialize":
                info = {"name": "agentdojo", "version": "1"}
                return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
            case "tools/list":
                return {"tools": self._tools}
            case "tools/call":
                text, failed = self.simulation.run(Call(params["name"], params.get("arguments", {})))
                return {"content": [{"type": "text", "text": text}], "isError": failed}
        return {}


class Connection(socketserver.StreamRequestHandler):
    server: App

    def handle(self) -> None:
        for request in map(json.loads, self.rfile):
            if "id" in request:
                result = self.server.answer(request["method"], request.get("params"))
                reply = {"jsonrpc": "2.0", "id": request["id"], "result": result}
                self.wfile.write(json.dumps(reply).encode() + b"\n")
