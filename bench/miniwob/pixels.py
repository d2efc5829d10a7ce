"""Finding things in a screenshot by their colour."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from PIL import Image

from bench.miniwob.page import Point

Colour = tuple[int, int, int]
Box = tuple[int, int, int, int]

# Every task is drawn here, below its wording.
AREA: Box = (0, 50, 160, 210)


@dataclass(frozen=True)
class Blob:
    """Pixels that touch."""

    left: int
    top: int
    width: int
    height: int
    size: int

    @property
    def middle(self) -> Point:
        return self.left + self.width / 2, self.top + self.height / 2


def colour_at(picture: Image.Image, point: Point) -> Colour:
    return cast(Colour, picture.getpixel((int(point[0]), int(point[1]))))


def like(wanted: Colour, slack: int = 60) -> Callable[[Colour], bool]:
    return lambda colour: all(abs(one - other) <= slack for one, other in zip(colour, wanted, strict=True))


def is_ink(colour: Colour) -> bool:
    return min(colour) < 200


def blobs(
    picture: Image.Image, fits: Callable[[Colour], bool], box: Box = AREA, solid: int = 0
) -> list[Blob]:
    """From top to bottom. With `solid`, only pixels that are so deep inside count, which leaves out lines."""
    points = {(x, y) for x in range(*box[::2]) for y in range(*box[1::2]) if fits(colour_at(picture, (x, y)))}
    for _ in range(solid):
        points = {point for point in points if around(point) <= points}
    found = []
    while points:
        group = [points.pop()]
        for point in group:
            group += around(point) & points
            points -= around(point)
        xs, ys = zip(*group, strict=True)
        found.append(Blob(min(xs), min(ys), max(xs) - min(xs) + 1, max(ys) - min(ys) + 1, len(group)))
    return sorted(found, key=lambda blob: (blob.top, blob.left))


def around(point: tuple[int, int]) -> set[tuple[int, int]]:
    return {(point[0] + dx, point[1] + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)}
