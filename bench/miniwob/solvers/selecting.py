"""Selecting text, and styling it in an editor."""

import itertools

from bench.miniwob.page import Page, solves
from bench.miniwob.pixels import blobs, is_ink

BUTTON_WIDTH = 60
LINE_GAP = 9
# In the first row of the editor's palette, after black.
COLOURS = ["red", "orange", "yellow", "green", "blue", "purple"]


@solves("highlight-text", "highlight-text-2")
def highlight(page: Page) -> None:
    marks = blobs(page.picture(), is_ink)
    button = next(mark for mark in marks if mark.width > BUTTON_WIDTH)
    letters = [mark for mark in marks if not 0 <= mark.top - button.top < button.height]
    rows = sorted({y for mark in letters for y in range(mark.top, mark.top + mark.height)})
    gaps = [pair for pair in itertools.pairwise(rows) if pair[1] - pair[0] > LINE_GAP]
    edges = [rows[0], *itertools.chain(*gaps), rows[-1]]
    number = int(page.asks(r"(\d|$)")[0] or 1) - 1
    left = min(mark.left for mark in letters)
    page.drag((left - 1, edges[2 * number] + 2), (156, edges[2 * number + 1] - 2))
    page.submit()


@solves("text-editor")
def style(page: Page) -> None:
    word, wanted = page.asks(r"(?:text (\S+)|everything) the \w+ (\w+)")
    editor = page.one(state="ql-editor")
    page.click(editor)
    page.press("Control+Home" if word else "Control+a")
    if word:
        page.press("ArrowRight", f" {editor.value} ".index(f" {word} "))
        page.press("Shift+ArrowRight", len(word))
    if wanted in COLOURS:
        page.click(page.one(state="picker-label"))
        page.click(page.all(state="picker-item")[1 + COLOURS.index(wanted)])
    else:
        page.click(page.one(state=f"ql-{wanted[:4]}"))
    page.submit()
