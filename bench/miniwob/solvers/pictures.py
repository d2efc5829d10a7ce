"""What only a screenshot shows, and clicks by position."""

import cmath

from PIL import ImageColor

from bench.miniwob.page import Page, solves
from bench.miniwob.pixels import Colour, blobs, colour_at, is_ink, like

BLACK, BLUE = (0, 0, 0), (0, 0, 255)


def dots(page: Page, colour: Colour) -> list[complex]:
    return [complex(*dot.middle) for dot in blobs(page.picture(), like(colour), solid=1)]


def vertex(page: Page) -> complex:
    """The blue dot, which black lines cut into pieces."""
    pieces = blobs(page.picture(), like(BLUE))
    xs = [x for piece in pieces for x in (piece.left, piece.left + piece.width)]
    ys = [y for piece in pieces for y in (piece.top, piece.top + piece.height)]
    return complex(min(xs) + max(xs), min(ys) + max(ys)) / 2


def mark(page: Page, point: complex) -> None:
    """The page draws its dot a little beside the click, so the second click allows for that."""
    page.click((point.real, point.imag))
    point += point - min(dots(page, BLUE), key=lambda dot: abs(dot - point))
    page.click((point.real, point.imag))
    page.submit()


def farthest(start: complex, direction: complex) -> complex:
    """The last point of the drawing in this direction: the longer the line, the less a pixel matters."""
    points = (start + direction / abs(direction) * length for length in range(200, -1, -1))
    return next(point for point in points if 8 < point.real < 142 and 58 < point.imag < 172)


@solves("circle-center")
def centre(page: Page) -> None:
    mark(page, complex(*blobs(page.picture(), is_ink)[0].middle))


@solves("find-midpoint")
def midpoint(page: Page) -> None:
    mark(page, sum(dots(page, BLACK)) / 2)


@solves("bisect-angle")
def bisect(page: Page) -> None:
    corner, ends = vertex(page), dots(page, BLACK)
    mark(page, farthest(corner, sum(cmath.rect(1, cmath.phase(end - corner)) for end in ends)))


@solves("right-angle")
def right_angle(page: Page) -> None:
    corner, [end] = vertex(page), dots(page, BLACK)
    sides = (farthest(corner, (end - corner) * turn) for turn in (1j, -1j))
    mark(page, max(sides, key=lambda point: abs(point - corner)))


@solves("draw-line")
def line(page: Page) -> None:
    [dot] = dots(page, (128, 0, 128))
    half = 20 if "horizontal" in page.goal else 20j
    start, end = dot - half, dot + half
    page.drag((start.real, start.imag), (end.real, end.imag))
    page.submit()


@solves("grid-coordinate")
def coordinate(page: Page) -> None:
    x, y = map(int, page.asks(r"\((.*),(.*)\)"))
    points = dots(page, BLUE)
    step = (points[-1] - points[0]) / 4
    page.click((points[0].real + (x + 2) * step.real, points[0].imag + (2 - y) * step.imag))


@solves("click-color")
def colour(page: Page) -> None:
    picture = page.picture()
    boxes = [box for box in blobs(picture, like(BLACK, 0)) if box.width > 30]
    if page.goal == "Click on the":
        swatch = max(blobs(picture, like(BLACK, 0), (0, 0, 160, 50)), key=lambda blob: blob.size)
        wanted = colour_at(picture, swatch.middle)
    else:
        red, green, blue, *_ = ImageColor.getrgb(*page.asks(r"the (\w+) colored"))
        wanted = red, green, blue
    page.click(next(box.middle for box in boxes if colour_at(picture, box.middle) == wanted))


@solves("click-shades")
def shades(page: Page) -> None:
    picture, channel = page.picture(), ["red", "green", "blue"].index(page.asks(r"of (\w+)")[0])
    for dot in blobs(
        picture, lambda colour: max(colour) - colour[channel] == 0 < max(colour) - min(colour), solid=2
    ):
        page.click(dot.middle)
    page.submit()


@solves("visual-addition")
def blocks(page: Page) -> None:
    page.answer(len(blobs(page.picture(), lambda colour: colour[2] - colour[0] > 100, solid=1)))
