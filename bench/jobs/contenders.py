"""The two tools, each started afresh in the same Chromium, which trusts the TLS front."""

import base64
import contextlib
import hashlib
import json
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import trustme
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from bench.stage import Client
from bench.tools import McpClient, Playwright, Setup, quiet_chromium
from harness.api import Api
from harness.installation import BINARY, Installation
from harness.waiting import until


class Ground:
    """What all runs share."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.authority, self.certificate = folder / "authority.pem", folder / "front.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.authority)
        leaf = authority.issue_cert("127.0.0.1")
        leaf.private_key_and_cert_chain_pem.write_to_path(self.certificate)
        key = x509.load_pem_x509_certificate(leaf.cert_chain_pems[0].bytes()).public_key()
        digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
        # Playwright's own --ignore-https-errors would cost it the browser's cache.
        trust = f"--ignore-certificate-errors-spki-list={base64.b64encode(digest).decode()}"
        self.chromium = quiet_chromium(Path(os.environ["TAPFIRST_CHROMIUM"]), folder, trust)


def answer_cards(api: Api, listening: threading.Event) -> None:
    """Until the server ends."""
    with contextlib.suppress(OSError), api.open("GET", "/api/events") as stream:
        for line in stream:
            listening.set()
            card = json.loads(line.removeprefix(b"data:")).get("card") if line.startswith(b"data:") else None
            if card and card["state"] == "waiting":
                api.post(f"/api/cards/{card['id']}/answer", answer="once")


@contextlib.contextmanager
def tapfirst(ground: Ground, home: Path, origin: str) -> Iterator[McpClient]:
    trust = {"TAPFIRST_CHROMIUM": str(ground.chromium), "SSL_CERT_FILE": str(ground.authority)}
    installation, listening = Installation(home, trust), threading.Event()
    try:
        for kind in ("open_site", "send", "delete"):
            installation.rule("allow", kind, origin)
        threading.Thread(target=answer_cards, args=(Api(installation), listening), daemon=True).start()
        until(listening.is_set, "the owner to listen")
        client = Client([BINARY, "mcp"], installation.home, installation.environment)
        yield client
        client.stop()
    finally:
        installation.quit()


@contextlib.contextmanager
def playwright(ground: Ground, home: Path, origin: str) -> Iterator[McpClient]:
    peers = Path(os.environ["TAPFIRST_TEST_APPS"], "peers")
    client = Playwright(Setup(peers, BINARY, ground.chromium, origin), home)
    client.start()
    yield client
    client.stop()


Contender = Callable[[Ground, Path, str], contextlib.AbstractContextManager[McpClient]]
CONTENDERS: dict[str, Contender] = {"playwright": playwright, "tapfirst": tapfirst}
