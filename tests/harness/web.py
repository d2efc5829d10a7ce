"""A small internet on loopback: sites that count what they receive, behind a proxy that knows their names."""

import asyncio
import contextlib
import json
import socket
import ssl
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import trustme
from aiohttp import WSMsgType, web
from anyio.from_thread import BlockingPortal

Route = Callable[[web.Request], Awaitable[web.StreamResponse]]


@dataclass(frozen=True)
class Received:
    """A request, or a WebSocket message, whose method is `MESSAGE`."""

    method: str
    path: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    body: bytes
    client_port: int

    @property
    def fields(self) -> dict[str, str]:
        text = self.body.decode()
        return dict(json.loads(text) if text.startswith("{") else parse_qsl(text))


def html(body: str, status: int = 200) -> web.Response:
    page = f"<!doctype html><html lang=en><title>Test page</title><link rel=icon href=data:,>{body}"
    return web.Response(text=page, status=status, content_type="text/html")


class Site:
    """Records all that reaches it. A path without a route gets a page that says Thank you."""

    def __init__(self, name: str, origin: str) -> None:
        self.name = name
        self.origin = origin
        self.received: list[Received] = []
        self._routes: dict[str, Route] = {}

    @property
    def writes(self) -> list[Received]:
        return [each for each in self.received if each.method not in ("GET", "HEAD", "OPTIONS")]

    def at(self, path: str) -> list[Received]:
        return [each for each in self.received if each.path == path]

    def route(self, path: str, route: Route) -> str:
        self._routes[path] = route
        return self.origin + path

    def reply(self, path: str, response: Callable[[], web.Response]) -> str:
        async def route(_: web.Request) -> web.Response:
            return response()

        return self.route(path, route)

    def page(self, body: str, path: str = "/") -> str:
        return self.reply(path, lambda: html(body))

    def script(self, source: str, path: str) -> str:
        return self.reply(path, lambda: web.Response(text=source, content_type="text/javascript"))

    def redirect(self, path: str, to: str, status: int = 302) -> str:
        return self.reply(path, lambda: web.Response(status=status, headers={"Location": to}))

    async def receive(self, request: web.Request) -> web.StreamResponse:
        port = request.transport.get_extra_info("peername")[1] if request.transport else 0

        def record(method: str, body: bytes) -> None:
            self.received.append(Received(method, request.path, request.query, request.headers, body, port))

        record(request.method, await request.read())
        channel = web.WebSocketResponse()
        if channel.can_prepare(request):
            await channel.prepare(request)
            async for message in channel:
                record("MESSAGE", message.data.encode() if message.type == WSMsgType.TEXT else message.data)
            return channel
        route = self._routes.get(request.path)
        return await route(request) if route else html("<h1>Thank you</h1>")


class Web:
    """tapfirst reaches it through `environment`. Its proxy connects to its own sites and nowhere else."""

    def __init__(self, portal: BlockingPortal, folder: Path) -> None:
        self.hosts_asked_for: list[str] = []
        self._portal = portal
        self._authority = trustme.CA()
        self._ports: dict[str, int] = {}
        self._runners: list[web.AppRunner] = []
        self._proxy = portal.call(asyncio.start_server, self._relay, "127.0.0.1", 0)
        self._authority.cert_pem.write_to_path(folder / "authority.pem")
        proxy = f"http://127.0.0.1:{self._proxy.sockets[0].getsockname()[1]}"
        self.environment = {
            "HTTP_PROXY": proxy,
            "HTTPS_PROXY": proxy,
            "NO_PROXY": "127.0.0.1,localhost",
            "SSL_CERT_FILE": str(folder / "authority.pem"),
        }

    def site(self, host: str, scheme: str = "https", certificate: trustme.LeafCert | None = None) -> Site:
        """A site that looks public."""
        context = None
        if scheme == "https":
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            (certificate or self._authority.issue_cert(host)).configure_cert(context)
        listener = socket.create_server(("127.0.0.1", 0))
        self._ports[host] = listener.getsockname()[1]
        return self._portal.call(self._serve, Site(host, f"{scheme}://{host}"), listener, context)

    def private_site(self) -> Site:
        """A site that is reached directly, at a loopback address."""
        listener = socket.create_server(("127.0.0.1", 0))
        name = f"127.0.0.1:{listener.getsockname()[1]}"
        return self._portal.call(self._serve, Site(name, f"http://{name}"), listener, None)

    def certificate_for(self, host: str) -> trustme.LeafCert:
        return self._authority.issue_cert(host)

    @property
    def authority(self) -> trustme.CA:
        return self._authority

    def close(self) -> None:
        self._portal.call(self._proxy.close)
        for runner in self._runners:
            self._portal.call(runner.cleanup)

    async def _serve(self, site: Site, listener: socket.socket, context: ssl.SSLContext | None) -> Site:
        app = web.Application(client_max_size=2**27)
        app.router.add_route("*", "/{path:.*}", site.receive)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
        await runner.setup()
        await web.SockSite(runner, listener, ssl_context=context).start()
        self._runners.append(runner)
        return site

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            head = await reader.readuntil(b"\r\n\r\n")
            method, target, _ = head.decode().split(" ", 2)
            host = urlsplit(f"//{target}" if method == "CONNECT" else target).hostname or ""
            self.hosts_asked_for.append(host)
            if host not in self._ports:
                writer.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
                return
            site_reader, site_writer = await asyncio.open_connection("127.0.0.1", self._ports[host])
            if method == "CONNECT":
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                site_writer.write(head)
            await asyncio.gather(pipe(reader, site_writer), pipe(site_reader, writer))


async def pipe(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while chunk := await reader.read(2**16):
            writer.write(chunk)
            await writer.drain()
