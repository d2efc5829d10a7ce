"""The owner's display: an X server of the test's own, with their keyboard and mouse."""

import contextlib
import ctypes
import os
import subprocess
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_int, c_uint, c_ulong, c_void_p

from PIL import ImageGrab

from harness.waiting import until


class Display:
    def __init__(self, name: str) -> None:
        self.name = name
        self._x, self._input = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXtst.so.6")
        self._x.XOpenDisplay.restype = c_void_p
        self._x.XKeysymToKeycode.restype = ctypes.c_ubyte
        self._link = c_void_p(self._x.XOpenDisplay(name.encode()))
        # A window can go between being listed and being asked for its title, which would end this process.
        self._ignore = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)(lambda *_: 0)
        self._x.XSetErrorHandler(self._ignore)

    def windows(self) -> dict[int, str]:
        """Those of a browser, with their titles."""
        children, count, unused = ctypes.POINTER(c_ulong)(), c_uint(), c_ulong()
        root = c_ulong(self._x.XDefaultRootWindow(self._link))
        self._x.XQueryTree(self._link, root, byref(unused), byref(unused), byref(children), byref(count))
        name, titles = c_ulong(self._x.XInternAtom(self._link, b"_NET_WM_NAME", False)), {}
        for window in children[: count.value]:
            text = (c_char_p * 4)()  # An XTextProperty, which starts with its text.
            self._x.XGetTextProperty(self._link, c_ulong(window), text, name)
            titles[window] = (text[0] or b"").decode(errors="replace")
        return {window: title for window, title in titles.items() if " Chrom" in title}

    def focus(self, title: str) -> None:
        """Waits for a window with this in its title, and gives it the keyboard."""
        [window] = until(lambda: [it for it, shown in self.windows().items() if title in shown], title)
        self._x.XSetInputFocus(self._link, c_ulong(window), 1, c_ulong(0))
        self._x.XSync(self._link, False)

    def button_in(self, colour: str) -> tuple[int, int]:
        """Waits until the screen shows a stretch of this colour, and returns a point just inside it."""

        def look() -> tuple[int, int] | None:
            picture = ImageGrab.grab(xdisplay=self.name).convert("RGB")
            at = picture.tobytes().find(bytes.fromhex(colour) * 60) // 3
            return (at % picture.width + 30, at // picture.width + 5) if at >= 0 else None

        return until(look, f"a button in #{colour}")

    def click(self, x: int, y: int) -> None:
        self._input.XTestFakeMotionEvent(self._link, -1, x, y, c_ulong(0))
        for is_down in (True, False):
            self._input.XTestFakeButtonEvent(self._link, 1, is_down, c_ulong(0))
        self._x.XSync(self._link, False)

    def press(self, *names: str) -> None:
        """Keys together, as in `Control_L`, `w`."""
        self._chord([self._x.XStringToKeysym(name.encode()) for name in names])

    def type(self, text: str) -> None:
        shift = self._x.XStringToKeysym(b"Shift_L")
        for symbol in map(ord, text):
            is_plain = self._x.XKeycodeToKeysym(self._link, self._code(symbol), 0) == symbol
            self._chord([symbol] if is_plain else [shift, symbol])

    def close(self) -> None:
        self._x.XCloseDisplay(self._link)

    def _code(self, symbol: int) -> int:
        return int(self._x.XKeysymToKeycode(self._link, c_ulong(symbol)))

    def _chord(self, symbols: list[int]) -> None:
        for is_down, order in ((True, symbols), (False, symbols[::-1])):
            for symbol in order:
                self._input.XTestFakeKeyEvent(self._link, self._code(symbol), is_down, c_ulong(0))
        self._x.XSync(self._link, False)


@contextlib.contextmanager
def running() -> Iterator[Display]:
    ours, theirs = os.pipe()
    command = [
        "Xvfb",
        "-displayfd",
        str(theirs),
        "-screen",
        "0",
        "1000x800x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(command, pass_fds=[theirs], stderr=subprocess.DEVNULL) as server:
        os.close(theirs)
        try:
            with os.fdopen(ours) as told, contextlib.closing(Display(f":{int(told.readline())}")) as display:
                yield display
        finally:
            server.terminate()
