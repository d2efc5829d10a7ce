"""Sliders, spinners and colour pickers."""

import re

from PIL import ImageColor

from bench.miniwob.page import Line, Page, solves
from bench.miniwob.pixels import blobs, colour_at, like


def slide(page: Page, handle: Line, wanted: int) -> None:
    page.click(handle)
    steps = wanted - int(page.after(handle)[0].name)
    page.press("ArrowRight" if steps > 0 else "ArrowLeft", abs(steps))


@solves("use-slider", "use-slider-2", "form-sequence")
def sliders(page: Page) -> None:
    numbers = [int(number) for number in re.findall(r"-?\d+", page.goal)]
    for handle in page.all(state="slider-handle"):
        slide(page, handle, numbers.pop(0))
    page.click(*(page.all("checkbox")[number - 1] for number in numbers))
    page.submit()


@solves("use-spinner")
def spinner(page: Page) -> None:
    wanted = int(*page.asks(r"(-?\d+)"))
    page.click(*[page.one(state="spinner-up" if wanted > 0 else "spinner-down")] * abs(wanted))
    page.submit()


@solves("use-colorwheel", "use-colorwheel-2")
def colour(page: Page) -> None:
    if "following" in page.goal:
        picture = page.picture()
        swatch = max(blobs(picture, like((0, 0, 0), 0), (0, 0, 160, 50)), key=lambda blob: blob.size)
        wanted = bytes(colour_at(picture, swatch.middle))
    else:
        wanted = bytes(ImageColor.getrgb(*page.asks(r"Select (\w+)")))
    page.type(page.one("textbox"), wanted.hex())
    # The wheel lies over the button until the field is left.
    page.press("Tab")
    page.submit()
