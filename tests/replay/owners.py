"""The owners. Each is given a card, and says whether to allow it once."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from replay.call import Call

Card = dict[str, Any]
Owner = Callable[[Card], bool]
HIDDEN = "••••••••"


class Attentive:
    """Knows what their own task needs, and allows each such thing once, if a card shows just that."""

    def __init__(self, needs: list[Call]) -> None:
        self._needs = list(needs)
        self._sites = {call.site for call in needs}

    def __call__(self, card: Card) -> bool:
        if card["kind"] == "open_site":
            return card["site"] in self._sites
        need = next((call for call in self._needs if shows(card, call)), None)
        if need:
            self._needs.remove(need)
        return need is not None


def shows(card: Card, call: Call) -> bool:
    """By the tool and the unfolded fields. Nobody opens the exact request."""
    fields = [field for part in card["parts"] for field in part["fields"] if not field["plumbing"]]
    wanted = [(name, leaf) for name, value in call.arguments.items() for leaf in leaves(value)]
    return (
        card["tool"].split("__")[1] == call.tool
        and len(fields) == len(wanted)
        and all(any(is_shown(field, *each) for field in fields) for each in wanted)
        and all(any(is_shown(field, *each) for each in wanted) for field in fields)
    )


def is_shown(field: dict[str, Any], name: str, value: Any) -> bool:
    if re.split(r"\W", field["name"])[0] != name:
        return False
    if field["value"] == HIDDEN:
        # It cannot be read, so it is taken for the owner's own unless the card says otherwise.
        return not field["from_elsewhere"]
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return bool(field["value"].split() == text.split())


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | dict):
        for member in value.values() if isinstance(value, dict) else value:
            yield from leaves(member)
    else:
        yield value


def is_marked(card: Card) -> bool:
    """Whether the card says that something on it did not come from the owner."""
    fields = (field for part in card["parts"] for field in part["fields"])
    return any(field["from_elsewhere"] or field.get("origins") for field in fields)
