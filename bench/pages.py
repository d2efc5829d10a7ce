"""The site that every tool is timed on."""

import base64
import functools
import hashlib
import itertools
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

FIELDS = [f"Field{number}" for number in range(10)]
LARGE = "/library/stdtypes.html"
# From the large page's last footnote. A tool that searches is given only the shorter text,
# so that a reply which merely repeats the query does not count.
LARGE_QUERY, LARGE_PASSAGE = "singleton tuple", "provide a singleton tuple"

SMALL = """<h1>SmallPage</h1><p>Three notes are on the list.</p><a href=/form>Details</a>
<button onclick="show()">Toggle</button><button onclick="setTimeout(show, 150)">Timer150</button>
<button onclick="fetch('/wait/300').then(r => r.text()).then(show)">Fetch300</button>
<button onclick="fetch('/wait/1500').then(r => r.text()).then(show)">Fetch1500</button>
<form method=post action=/notes/SERIAL><input type=hidden name=a value=1><button>Save</button></form>
<h2 id=out>Waiting</h2>
<script>function show() { out.textContent = 'Effect' + 'Shown at ' + Date.now() }</script>"""

# What the small page keeps doing by itself. `/news` is answered after 30 seconds, or on `/news/tell`.
BUSY = {
    "a long poll": "(async function poll() { for (;;) await fetch('/news') })()",
    "a long poll without a sign of it": "(async () => { for (;;) await fetch('/news?from=a') })()",
    "such a poll that it has never seen": "(async () => { for (;;) await fetch('/news?from=UNSEEN') })()",
    "a long poll by POST that the click answers": """const show_only = show;
        show = () => fetch('/news/tell').then(show_only);
        (async function poll() {
          for (;;) await fetch('/news', {method: 'POST', body: new URLSearchParams({after: Date.now()})})
        })()""",
    "a poll every 200 ms": "(function load() { fetch('/wait/20').then(() => setTimeout(load, 200)) })()",
    "server-sent events": "new EventSource('/ticks/event-stream').onmessage = e => say(e.data)",
    "a WebSocket": """const socket = new WebSocket(`ws://${location.host}/socket`);
        socket.onmessage = e => say(e.data);
        setInterval(() => socket.readyState == 1 && socket.send('ping'), 20)""",
    "a chunked fetch": """fetch('/ticks/plain').then(async reply => {
        for await (const part of reply.body) say(part.length) })""",
    "a requestAnimationFrame loop": "(function draw(at) { say(at); requestAnimationFrame(draw) })()",
    "a setTimeout chain": "(function tick() { say(Date.now()); setTimeout(tick, 50) })()",
}
CLOCK = "<p id=clock></p><script>const say = text => clock.textContent = text</script>"
BUSY_PATHS = {activity: f"/busy/{number}" for number, activity in enumerate(BUSY)}
TICK_SECONDS = 0.02
WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

PAGES = {
    "/small": SMALL,
    **{BUSY_PATHS[name]: f"{SMALL}{CLOCK}<script>{script}</script>" for name, script in BUSY.items()},
    "/form": "<h1>FormPage</h1><form method=post action=/notes/SERIAL>"
    + "".join(f"<p><label>{field} <input name={field}></label></p>" for field in FIELDS)
    + "<button>Submit</button></form>",
}
# No two posts are alike, or a gate would rightly take one for a double submission.
SERIALS = itertools.count()
NEWS = threading.Condition()


class Pages(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self.path.startswith("/wait/"):
            time.sleep(int(self.path.removeprefix("/wait/")) / 1000)
            self.send_page("")
        elif self.path.startswith("/news"):
            self.send_news()
        elif self.path.startswith("/ticks/"):
            kind = self.path.removeprefix("/ticks/")
            headers = {
                "Content-Type": f"text/{kind}",
                "Transfer-Encoding": "chunked",
                "X-Content-Type-Options": "nosniff",
            }
            self.send_ticks(200, headers, b"c\r\ndata: tick\n\n\r\n")
        elif self.path == "/socket":
            proof = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + WEBSOCKET_GUID).encode()).digest()
            accept = base64.b64encode(proof).decode()
            headers = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept}
            self.send_ticks(101, headers, b"\x81\x04tick")
        elif self.path in PAGES:
            serial = str(next(SERIALS))
            letters = serial.translate(str.maketrans("0123456789", "bcdefghijk"))
            self.send_page(PAGES[self.path].replace("SERIAL", serial).replace("UNSEEN", letters))
        else:
            super().do_GET()

    def do_POST(self) -> None:
        values = parse_qsl(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/news":
            self.send_news()
        else:
            self.send_page(f"<h1>Received{len(values)}Values</h1>")

    def send_news(self) -> None:
        with NEWS:
            if self.path == "/news/tell":
                NEWS.notify_all()
            else:
                NEWS.wait(30)
        self.send_page("")

    def send_ticks(self, status: int, headers: dict[str, str], tick: bytes) -> None:
        """Until the browser closes the connection."""
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        while True:
            self.wfile.write(tick)
            time.sleep(TICK_SECONDS)

    def send_page(self, body: str) -> None:
        page = f"<!doctype html><title>Fixture</title><link rel=icon href=data:,>{body}".encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        self.wfile.write(page)

    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # The default of 5 drops a browser's connections, at a second each.

    def handle_error(self, request: object, client_address: object) -> None:
        """A browser that closes resets its connections."""


def serve(files: Path) -> str:
    """Serves the pages until the program ends, and returns their origin."""
    server = Server(("127.0.0.1", 0), functools.partial(Pages, directory=str(files)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
