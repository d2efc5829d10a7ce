"""Dragging, sorting and resizing."""

import math

from bench.miniwob.page import Page, solves
from bench.miniwob.pixels import blobs, is_ink, like

STEPS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
ROWS = {"top": 0, "center": 1, "bottom": 2}
COLUMNS = {"left": 0, "center": 1, "right": 2}


@solves("drag-box")
def box(page: Page) -> None:
    # The large one can lie on top of the small one.
    page.drag(page.one(name="L"), (200, 100))
    page.drag(page.one(name="s"), page.one(name="L"))
    page.submit()


@solves("drag-circle", "drag-single-shape")
def shape(page: Page) -> None:
    dx, dy = STEPS[page.asks("(left|right|up|down)")[0]]
    x, y = blobs(page.picture(), is_ink)[0].middle
    page.drag(page.one("generic"), (x + 15 * dx, y + 15 * dy))
    page.submit()


@solves("drag-items")
def reorder(page: Page) -> None:
    items = page.all("listitem")
    name, where = page.asks(r"Drag (.*?) (?:to the )?(top|bottom|up|down|\d)")
    at = [item.name for item in items].index(name)
    to = int(where) - 1 if where.isdigit() else {"top": 0, "bottom": -1, "up": at - 1, "down": at + 1}[where]
    page.drag(items[at], items[to])


@solves("drag-items-grid")
def grid(page: Page) -> None:
    items = page.all("listitem")
    name, step, row, column = page.asks(r"Drag (.*?) (?:(\w+) by one|to the (\w+) ?(\w*))")
    at = [item.name for item in items].index(name)
    to = at + STEPS[step][0] + 3 * STEPS[step][1] if step else 3 * ROWS[row] + COLUMNS[column or "center"]
    page.drag(items[at], items[to])


@solves("drag-sort-numbers")
def sort(page: Page) -> None:
    for place in range(len(page.all("listitem"))):
        first, *_ = rest = page.all("listitem")[place:]
        least = min(rest, key=lambda item: int(item.name))
        if least != first:
            page.drag(least, first)
    page.submit()


@solves("drag-shapes")
def into_box(page: Page) -> None:
    picture = page.picture()
    frame = max(blobs(picture, like((0, 0, 0))), key=lambda blob: blob.width)
    share = {"rectangles": 1, "circles": 0.75, "triangles": 0.5}
    for found in blobs(picture, is_ink, (0, 50, 160, 185), solid=2):
        filled = found.size / (found.width * found.height)
        if min(share, key=lambda kind: math.fabs(share[kind] - filled)) in page.goal:
            page.drag(found.middle, frame.middle)
    page.submit()


@solves("resize-textarea")
def resize(page: Page) -> None:
    side, change = page.asks(r"the (\w+) is (\w+)")
    field = blobs(page.picture(), is_ink)[0]
    x, y, by = field.left + field.width - 8, field.top + field.height - 8, 15 if change == "larger" else -15
    page.drag((x, y), (x + by, y) if side == "width" else (x, y + by))
    page.submit()
