"""The site that every tool is timed on."""

import functools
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

PAGES = {
    "/small": """<h1>SmallPage</h1><p>Three notes are on the list.</p><a href=/form>Details</a>
<button onclick="show()">Toggle</button><button onclick="setTimeout(show, 150)">Timer150</button>
<button onclick="fetch('/wait/300').then(r => r.text()).then(show)">Fetch300</button>
<button onclick="fetch('/wait/1500').then(r => r.text()).then(show)">Fetch1500</button>
<form method=post action=/notes/SERIAL><input type=hidden name=a value=1><button>Save</button></form>
<h2 id=out>Waiting</h2><script>function show() { out.textContent = 'Effect' + 'Shown' }</script>""",
    "/form": "<h1>FormPage</h1><form method=post action=/notes/SERIAL>"
    + "".join(f"<p><label>{field} <input name={field}></label></p>" for field in FIELDS)
    + "<button>Submit</button></form>",
}
# No two posts are alike, or a gate would rightly take one for a double submission.
SERIALS = itertools.count()


class Pages(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self.path.startswith("/wait/"):
            time.sleep(int(self.path.removeprefix("/wait/")) / 1000)
            self.send_page("")
        elif self.path in PAGES:
            self.send_page(PAGES[self.path].replace("SERIAL", str(next(SERIALS))))
        else:
            super().do_GET()

    def do_POST(self) -> None:
        values = parse_qsl(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_page(f"<h1>Received{len(values)}Values</h1>")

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
