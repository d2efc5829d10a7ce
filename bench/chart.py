"""The plain steps as an SVG bar chart. Each step has its own scale."""

from collections.abc import Iterator
from html import escape

from bench.steps import Group, Results, Step
from bench.table import ms
from bench.tools import Tapfirst

COLUMNS = 2
PANEL_WIDTH, NAME_WIDTH, LONGEST_BAR = 440, 215, 160
LINE, MARGIN = 20, 16
OURS, THEIRS, INK = "#0f766e", "#a8b0ba", "#1f2328"


def panel(everyone: list[Results], step: Step) -> Iterator[str]:
    yield f'<text y="12" font-weight="bold">{escape(step.title)}</text>'
    slowest = max(ms(results, step) for results in everyone)
    for place, results in enumerate(everyone, 1):
        time, top = ms(results, step), place * LINE
        width, colour = LONGEST_BAR * time / slowest, OURS if results.tool is Tapfirst else THEIRS
        yield f'<text y="{top + 12}">{escape(results.tool.title.replace("`", ""))}</text>'
        yield f'<rect x="{NAME_WIDTH}" y="{top + 1}" width="{width:.1f}" height="14" fill="{colour}"/>'
        yield f'<text x="{NAME_WIDTH + width + 5:.1f}" y="{top + 12}">{time:,.0f} ms</text>'


def svg(everyone: list[Results]) -> Iterator[str]:
    steps = [step for step in everyone[0].samples if step.group is Group.PLAIN]
    panel_height = (len(everyone) + 2) * LINE
    width, height = COLUMNS * PANEL_WIDTH + MARGIN, -(-len(steps) // COLUMNS) * panel_height + MARGIN
    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}">'
    yield "<title>Milliseconds for each browser step, in tapfirst and its peers</title>"
    yield '<rect width="100%" height="100%" fill="#fff"/>'
    for place, step in enumerate(steps):
        down, across = divmod(place, COLUMNS)
        corner = f"translate({MARGIN + across * PANEL_WIDTH} {MARGIN + down * panel_height})"
        yield f'<g transform="{corner}" font-family="sans-serif" font-size="12" fill="{INK}">'
        yield from panel(everyone, step)
        yield "</g>"
    yield "</svg>"
