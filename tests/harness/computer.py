"""The owner's computer: their files, and commands in an agent's sandbox."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import psutil
import pytest

from harness.installation import BINARY, Installation, is_alive
from harness.world import World, fresh_world

USERS = ["root", "ordinary"]
NOBODY = 65534


class Computer:
    def __init__(self, world: World) -> None:
        self.world = world
        self.tapfirst = world.tapfirst
        self.home = world.tapfirst.home
        self.folder = world.tapfirst.data / "agents/default/files"

    def put(self, name: str, text: str) -> Path:
        """A file of the owner's, under their home folder. One that is there is replaced, as editors do it."""
        path, owner = self.home / name, self.home.stat()
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft := self.home.parent / "draft").write_text(text)
        for each in [draft, *(folder for folder in path.parents if folder.is_relative_to(self.home))]:
            os.chown(each, owner.st_uid, owner.st_gid)
        return draft.replace(path)

    def begin(self, line: str, *options: str) -> subprocess.Popen[bytes]:
        self.tapfirst.start()
        return subprocess.Popen(
            [self.tapfirst.program, "exec", *options, "--", "bash", "-c", line],
            env=self.tapfirst.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    def finish(self, command: subprocess.Popen[bytes]) -> tuple[int, str]:
        """Waits while the owner deals with cards. Gives the exit status and all that was printed."""

        def printed() -> list[bytes] | None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return list(command.communicate(timeout=0.5))
            return None

        output = printed() or self.world.owner.until(printed, "a command to end")
        return command.returncode, b"".join(output).decode(errors="replace")

    def attempt(self, line: str, *options: str) -> tuple[int, str]:
        return self.finish(self.begin(line, *options))

    def run(self, line: str, *options: str) -> str:
        status, printed = self.attempt(line, *options)
        assert status == 0, printed
        return printed

    def running(self, word: str) -> list[psutil.Process]:
        """The sandboxed processes that have this among their arguments."""
        found = []
        for process in self.tapfirst.processes():
            with contextlib.suppress(psutil.Error):
                if word in process.cmdline() and is_alive(process):
                    found.append(process)
        return found


@contextlib.contextmanager
def computer_of(user: str, folder: Path) -> Iterator[Computer]:
    is_root = os.geteuid() == 0
    if user == "root" and not is_root:
        pytest.skip("the tests are not run as root")
    with contextlib.ExitStack() as ending:
        if user == "root" or not is_root:
            yield Computer(ending.enter_context(fresh_world(folder)))
            return
        # Another user can reach neither the test's folder nor, perhaps, the program.
        folder = Path(ending.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        world = ending.enter_context(fresh_world(folder))
        try:
            (folder / "tapfirst").hardlink_to(BINARY)
        except OSError:
            shutil.copy(BINARY, folder / "tapfirst")
        as_nobody(world.tapfirst, folder / "tapfirst")
        yield Computer(world)


def as_nobody(tapfirst: Installation, program: Path) -> None:
    """Has root run the installation's commands as an ordinary user, who gets its folder."""
    become = f"setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups"
    tapfirst.program = tapfirst.home.with_name("as-nobody")
    tapfirst.program.write_text(f'#!/bin/sh\ncd /\nexec {become} {program} "$@"\n')
    tapfirst.program.chmod(0o755)
    tapfirst.environment["PATH"] = "/usr/local/bin:/usr/bin:/bin"
    for each in (tapfirst.home.parent, tapfirst.home):
        os.chown(each, NOBODY, NOBODY)
