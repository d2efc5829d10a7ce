"""An owner who answers and stops at random, and the killing of what the server has started."""

import contextlib
import json
import threading
import time
import urllib.error
from typing import Any

import psutil

from harness.api import Api
from harness.owner import Card, reasons
from soak.town import NOTE, Town

REPEATS = {"just_done", "may_have_happened"}
# Seconds. The last is longer than an MCP call waits.
HESITATIONS = {0.0: 70, 2.0: 20, 10.0: 8, 50.0: 2}
TOO_LATE = (400, 409)


def answer_cards(town: Town, api: Api, gone: threading.Event) -> None:
    """Heeds a card's warning of a repeat and keeps no list of its own, so any duplicate is tapfirst's."""
    chance = town.chance_for("owner")
    due: dict[str, float] = {}
    while not gone.wait(0.5):
        for card in api.get("/api/cards"):
            [hesitation] = chance.choices(list(HESITATIONS), list(HESITATIONS.values()))
            is_calm = not town.stormy.is_set()
            if due.setdefault(card["id"], time.monotonic() + hesitation) <= time.monotonic() or is_calm:
                answer(town, api, card, is_calm or chance.random() < 0.7)


def answer(town: Town, api: Api, card: Card, is_willing: bool) -> None:
    is_repeat = bool(REPEATS.intersection(reasons(card)))
    word = "once" if is_willing and not is_repeat else "deny"
    if not unless_too_late(api, f"/api/cards/{card['id']}/answer", answer=word):
        town.happened["Cards void before their answer"] += 1
    elif word == "once":
        town.allowed.update(NOTE.findall(json.dumps(card["parts"])))
        town.happened["Cards allowed"] += 1
    else:
        town.happened["Cards denied as repeats" if is_repeat else "Cards denied"] += 1


def unless_too_late(api: Api, path: str, **body: Any) -> bool:
    try:
        api.post(path, **body)
    except urllib.error.HTTPError as error:
        if error.code not in TOO_LATE:
            raise
        return False
    return True


def break_things(town: Town, api: Api, over: threading.Event, pause: float) -> None:
    chance = town.chance_for("storm")
    while not over.wait(chance.uniform(0, 2 * pause)):
        if chance.random() < 0.2:
            going = unended(api)
            stop(town, api, chance.sample(going, min(len(going), chance.choice([1, 1, 1, 10]))))
        elif victims := by_role(town.world.tapfirst.processes()[1:]):
            role = chance.choice(sorted(victims))
            with contextlib.suppress(psutil.NoSuchProcess):
                chance.choice(victims[role]).kill()
                town.happened[f"Killed: {role}"] += 1


def stop(town: Town, api: Api, tasks: list[Any]) -> None:
    for task in tasks:
        town.happened["Stops"] += len(api.post(f"/api/tasks/{task['id']}/stop")["stopped"])
        if task["source"] == "mcp":
            unless_too_late(api, f"/api/tasks/{task['id']}/resume")


def unended(api: Api) -> list[Any]:
    return [task for task in api.get("/api/tasks?limit=100000") if task["state"] not in ("done", "to_resume")]


def by_role(processes: list[psutil.Process]) -> dict[str, list[psutil.Process]]:
    """Processes that have ended have no role."""
    marks = {
        "--type=renderer": "page",
        "network.mojom.NetworkService": "browser's network process",
        "--type=": "other part of a browser",
        "--remote-debugging-pipe": "browser",
        "scripted_app.py": "app",
        "bwrap": "sandbox",
    }
    roles: dict[str, list[psutil.Process]] = {}
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if line := " ".join(process.cmdline()):
                role = next((role for mark, role in marks.items() if mark in line), "other process")
                roles.setdefault(role, []).append(process)
    return roles
