"""The command that tapfirst starts as the app. It joins its input and output to the replay's socket."""

import os
import socket
import sys
import threading


def copy(source: int, target: int) -> None:
    with open(target, "wb", closefd=False) as output:
        while chunk := os.read(source, 2**16):
            output.write(chunk)
            output.flush()


with socket.socket(socket.AF_UNIX) as replay:
    replay.connect(sys.argv[1])
    threading.Thread(target=copy, args=(replay.fileno(), sys.stdout.fileno()), daemon=True).start()
    copy(sys.stdin.fileno(), replay.fileno())
