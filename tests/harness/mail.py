"""The owner's mail: real Dovecot for IMAP and aiosmtpd for SMTP, both on loopback with the test authority."""

import base64
import contextlib
import itertools
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import make_msgid
from pathlib import Path
from typing import Any, Literal

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session

from harness.apps import PASSWORD, install
from harness.installation import BINARY, Installation
from harness.waiting import PATIENCE, until
from harness.web import Web

ADDRESS = "alice@home.example"
Security = Literal["tls", "starttls", "plain"]


@dataclass(frozen=True)
class Delivery:
    sender: str
    recipients: list[str]
    raw: bytes

    @property
    def message(self) -> EmailMessage:
        return message_from_bytes(self.raw, policy=policy.default)


class Outgoing:
    """What the SMTP server does. `then` is its answer to a whole message, or `drop` to hang up instead."""

    def __init__(self) -> None:
        self.sent: list[Delivery] = []
        self.then = "250 Queued"
        self.token = ""

    def check(
        self, _server: SMTP, _session: Session, _envelope: Envelope, _how: str, given: Any
    ) -> AuthResult:
        return AuthResult(success=given == LoginPassword(ADDRESS.encode(), PASSWORD.encode()), handled=False)

    async def auth_XOAUTH2(self, server: SMTP, words: list[str]) -> AuthResult:
        expected = f"user={ADDRESS}\x01auth=Bearer {self.token}\x01\x01".encode()
        if base64.b64decode(words[1]) == expected:
            return AuthResult(success=True)
        # As Gmail does, before its refusal.
        await server.challenge_auth('{"status":"400","schemes":"Bearer"}')
        return AuthResult(success=False, handled=False)

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        if not session.authenticated:
            return "530 Sign in first"
        if not self.then.startswith(("4", "5")):
            raw = envelope.original_content or b""
            self.sent.append(Delivery(envelope.mail_from or "", envelope.rcpt_tos, raw))
        if self.then == "drop" and server.transport:
            server.transport.close()
        return self.then


class Mail:
    def __init__(
        self, tapfirst: Installation, data: Path, servers: dict[str, list[str]], outgoing: Outgoing
    ) -> None:
        self.servers = servers
        self.outgoing = outgoing
        self._tapfirst = tapfirst
        self._data = data
        self._numbers = itertools.count(1_700_000_000)

    @property
    def sent(self) -> list[Delivery]:
        """What the SMTP server accepted."""
        return self.outgoing.sent

    def attempt(self, *options: str, password: str = PASSWORD) -> subprocess.CompletedProcess[str]:
        self._tapfirst.start()
        command = [str(BINARY), "app", "add", "mail", "--mail", ADDRESS, *options]
        environment = self._tapfirst.environment
        return subprocess.run(command, env=environment, input=password, capture_output=True, text=True)

    def connect(self, *options: str, security: Security = "tls") -> str:
        """Connects it as the app `mail`."""
        result = self.attempt(*self.servers[security], *options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def accept_token(self, token: str) -> None:
        self.outgoing.token = token
        (self._data / "tokens").write_text(f"{ADDRESS}:{{PLAIN}}{token}\n")

    def receive(self, subject: str, body: str = "", sender: str = "bob@work.example", **headers: str) -> None:
        message = EmailMessage()
        usual = {
            "From": sender,
            "To": ADDRESS,
            "Subject": subject,
            "Message-ID": make_msgid(domain="work.example"),
        }
        for name, value in {**usual, **headers}.items():
            message[name.replace("_", "-")] = value
        message.set_content(body)
        self.put(message.as_bytes())

    def put(self, raw: bytes, folder: str = "INBOX") -> None:
        """Delivers a message as it is, unread."""
        place, name = self._folder(folder), f"{next(self._numbers)}.test"
        (place / "tmp" / name).write_bytes(raw)
        (place / "tmp" / name).rename(place / "new" / name)

    def add_folder(self, name: str) -> None:
        shutil.copytree(self._folder("Archive"), self._folder(name))
        owner = self._folder("Archive").stat()
        for path in [self._folder(name), *self._folder(name).iterdir()]:
            os.chown(path, owner.st_uid, owner.st_gid)

    def files(self, folder: str = "INBOX") -> list[Path]:
        """A file's name ends in its flags: `:2,S` has been read."""
        return sorted(path for part in ("cur", "new") for path in (self._folder(folder) / part).iterdir())

    def messages(self, folder: str = "INBOX") -> list[EmailMessage]:
        return [message_from_bytes(path.read_bytes(), policy=policy.default) for path in self.files(folder)]

    def _folder(self, name: str) -> Path:
        return self._data / "mail" / ("" if name == "INBOX" else f".{name}")


def _free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as held:
        return [
            held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


@contextlib.contextmanager
def running(tapfirst: Installation, web: Web) -> Iterator[Mail]:
    script = install("imap")
    imap, imaps, smtp, smtps, plain_smtp = _free_ports(5)
    with contextlib.ExitStack() as ending:
        # Not under the test's own folder, which only its user may enter.
        folder = Path(ending.enter_context(tempfile.TemporaryDirectory(prefix="imap-")))
        folder.chmod(0o755)
        certificate, context = (
            web.certificate_for("127.0.0.1"),
            ssl.create_default_context(ssl.Purpose.CLIENT_AUTH),
        )
        certificate.configure_cert(context)
        certificate.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")

        outgoing = Outgoing()
        ways: dict[int, dict[str, Any]] = {
            smtps: {"ssl_context": context, "auth_require_tls": False},
            smtp: {"tls_context": context, "require_starttls": True},
            plain_smtp: {"auth_require_tls": False},
        }
        for port, way in ways.items():
            way |= {"authenticator": outgoing.check, "server_hostname": "home.example"}
            controller = Controller(outgoing, "127.0.0.1", port, ready_timeout=PATIENCE, **way)
            controller.start()
            ending.callback(controller.stop)

        log = tapfirst.log.with_name("imap.log")
        environment = {
            **os.environ,
            "IMAP_CERTIFICATE": str(folder / "server.pem"),
            "IMAP_TLS_PORT": str(imaps),
        }
        with log.open("w") as output:
            command = [str(script), "serve", str(folder / "imap"), str(imap)]
            server = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        ending.callback(server.wait)
        ending.callback(server.terminate)

        def started() -> bool:
            assert server.poll() is None, log.read_text()
            return "starting up" in log.read_text()

        until(started, "Dovecot to start")
        servers = {
            "tls": ["--imap", f"imaps://127.0.0.1:{imaps}", "--smtp", f"smtps://127.0.0.1:{smtps}"],
            "starttls": ["--imap", f"imap://127.0.0.1:{imap}", "--smtp", f"smtp://127.0.0.1:{smtp}"],
            "plain": [
                "--imap",
                f"imap+plain://127.0.0.1:{imap}",
                "--smtp",
                f"smtp+plain://127.0.0.1:{plain_smtp}",
            ],
        }
        yield Mail(tapfirst, folder / "imap", servers, outgoing)
