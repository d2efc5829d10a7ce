"""The official MCP conformance suite. docs/apps.md lists the scenarios that do not apply."""

import contextlib
import socket
import socketserver
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from harness.apps import INSTALLED, install

CLIENT = f"{sys.executable} {Path(__file__).parent / 'conformance_client.py'}"
SUITE = [INSTALLED / "conformance/node/bin/node", INSTALLED / "conformance/bin/conformance"]
# The suite's servers listen on every interface, so they get a network with loopback alone.
ALONE = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
SIGN_INS = """metadata-default metadata-var1 metadata-var2 metadata-var3 scope-from-www-authenticate
    scope-from-scopes-supported scope-omitted-when-undefined scope-step-up scope-retry-limit
    token-endpoint-auth-basic token-endpoint-auth-post token-endpoint-auth-none pre-registration
    2025-03-26-oauth-metadata-backcompat 2025-03-26-oauth-endpoint-fallback resource-mismatch
    offline-access-scope offline-access-not-supported"""
CLIENT_SCENARIOS = ["initialize", "tools_call", "sse-retry", *(f"auth/{name}" for name in SIGN_INS.split())]
SERVER_SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]


def passes(command, folder):
    install("conformance")
    result = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == 0 and " 0 failed" in result.stdout, result.stdout


@pytest.mark.parametrize("scenario", CLIENT_SCENARIOS)
def test_as_a_client(scenario, tmp_path):
    passes(
        [*ALONE, *SUITE, "client", "--command", CLIENT, "--scenario", scenario, "--timeout", "200000"],
        tmp_path,
    )


def test_as_a_server(tapfirst, tmp_path):
    token = tapfirst.json("token", "add")["token"]
    with relay(int(tapfirst.origin.rsplit(":", 1)[1]), token) as port:
        for scenario in SERVER_SCENARIOS:
            passes(
                [*SUITE, "server", "--url", f"http://127.0.0.1:{port}/mcp", "--scenario", scenario], tmp_path
            )


@contextlib.contextmanager
def relay(port, token):
    """The suite cannot send a token. This adds it to each request, and puts the real port for its own."""

    def carry(source, sink, edit):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(edit(data))
            sink.shutdown(socket.SHUT_WR)

    def signed(data):
        data = data.replace(
            b" /mcp HTTP/1.1\r\n", f" /mcp HTTP/1.1\r\nAuthorization: Bearer {token}\r\n".encode()
        )
        return data.replace(f":{server.server_address[1]}\r\n".encode(), f":{port}\r\n".encode())

    def serve(client, *_):
        with socket.create_connection(("127.0.0.1", port)) as upstream:
            threading.Thread(target=carry, args=(upstream, client, bytes), daemon=True).start()
            carry(client, upstream, signed)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), serve) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
