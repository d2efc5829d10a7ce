"""A data folder from each release, which every later one must open."""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from harness.world import World, fresh_world

FOLDER = Path(__file__).parent
# Snapshots and apps name their files in full, so the folder is made and opened at one place on every machine.
PLACE = Path("/tmp/tapfirst-kept")
PASSWORD = "kept horse 9"
MODEL_KEY = "kept-model-key"
APP_KEY = "kept-app-key"
SIGN_IN_FORM = """<form method=post action=/login>
<label>Password <input type=password name=password></label><button>Sign in</button></form>"""


@contextlib.contextmanager
def world_in_place() -> Iterator[World]:
    """Waits for any other test that is using the place."""
    with contextlib.ExitStack() as ending:
        lock = os.open(PLACE.with_suffix(".lock"), os.O_RDONLY | os.O_CREAT, 0o644)
        ending.callback(os.close, lock)
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(PLACE, ignore_errors=True)
        PLACE.mkdir(mode=0o700)
        ending.callback(shutil.rmtree, PLACE)
        world = ending.enter_context(fresh_world(PLACE))
        world.tapfirst.environment["PATH"] = "/usr/local/bin:/usr/bin:/bin"
        yield world
