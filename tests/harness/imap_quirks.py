"""Stands in front of Dovecot, and answers some commands as a large provider's server does."""

import contextlib
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator

# Takes a command without its tag. Gives the words of an answer to end it with, or None to pass it on.
Quirk = Callable[[bytes], bytes | None]


@contextlib.contextmanager
def in_front_of(address: str, quirk: Quirk, rewrite: Callable[[bytes], bytes] = bytes) -> Iterator[str]:
    """`rewrite` changes each line that Dovecot sends. Gives the address to connect to instead."""
    behind = ("127.0.0.1", int(address.rpartition(":")[2]))

    class Connection(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(behind) as dovecot, contextlib.suppress(OSError):
                threading.Thread(target=self.pass_answers, args=[dovecot], daemon=True).start()
                for line in self.rfile:
                    tag, _, command = line.partition(b" ")
                    if answer := quirk(command):
                        self.wfile.write(b"%b %b\r\n" % (tag, answer))
                    else:
                        dovecot.sendall(line)
                dovecot.shutdown(socket.SHUT_RDWR)

        def pass_answers(self, dovecot: socket.socket) -> None:
            with dovecot.makefile("rb") as answers, contextlib.suppress(OSError, ValueError):
                for line in answers:
                    self.wfile.write(rewrite(line))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Connection) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"imap+plain://127.0.0.1:{server.server_address[1]}"
        server.shutdown()
