"""The owner, who sees and answers cards through the command line."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from harness.installation import Installation
from harness.waiting import until

T = TypeVar("T")
Card = dict[str, Any]


class Owner:
    """A card that the test did not expect fails it."""

    def __init__(self, tapfirst: Installation) -> None:
        self.seen: list[Card] = []
        self._tapfirst = tapfirst
        self._standing_answer: tuple[str, ...] = ()

    def waiting(self) -> list[Card]:
        return list(self._tapfirst.json("cards"))

    def answer(self, card: Card, *answer: str) -> None:
        self._tapfirst.command("answer", card["id"], *answer)

    def next_card(self) -> Card:
        """Waits for a new card, and leaves it unanswered."""
        return until(self._look, "a card")

    @contextlib.contextmanager
    def says(self, *answer: str, at_least: int = 1) -> Iterator[list[Card]]:
        """Gives this answer to each card that comes up in the block. Afterwards the list holds them."""
        cards: list[Card] = []
        before = len(self.seen)
        self._standing_answer = answer
        try:
            yield cards
            self.until(lambda: len(self.seen) >= before + at_least, "a card")
        finally:
            self._standing_answer = ()
        cards += self.seen[before:]

    def attend(self) -> None:
        """Deals with the cards that are new."""
        while card := self._look():
            if not self._standing_answer:
                requests = "\n".join(part["exact"] for part in card["parts"])
                raise AssertionError(f"unexpected card: {card['title']}. {card['reason']}\n{requests}")
            self.answer(card, *self._standing_answer)

    def until(self, condition: Callable[[], T | None], what: str) -> T:
        """Waits, and deals with cards meanwhile."""

        def attended() -> T | None:
            self.attend()
            return condition()

        return until(attended, what)

    def _look(self) -> Card | None:
        seen = {card["id"] for card in self.seen}
        card = next((card for card in self.waiting() if card["id"] not in seen), None)
        if card:
            self.seen.append(card)
        return card


def shown(card: Card) -> dict[str, str]:
    """The fields that a card shows unfolded, by label."""
    fields = (field for part in card["parts"] for field in part["fields"])
    return {field["label"]: field["value"] for field in fields if not field["plumbing"]}


def reasons(card: Card) -> list[str]:
    return [why["because"] for why in card["why"]]
