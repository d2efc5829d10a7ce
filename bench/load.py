"""What the server uses idle, after large pages and over 5,000 steps; ten agents at once; 1,000 waiting cards.

Resident memory includes the pages of the program's file, and own memory does not. A wake-up is a
voluntary context switch of any of the server's threads.
"""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bench.stage import Client, Stage, begin, fresh_stage, median_ms, ms, show, show_headings
from harness.agent import ref_in
from harness.pages import message_form
from harness.usage import Usage
from harness.web import Site

# Seconds. Spare threads end within the first.
SETTLING, QUIET = 11, 20
STEPS = 5_000
AGENTS = 10
CARDS = 1_000
ROUNDS = 25
LARGE_PAGE = "".join(
    f"<h2>Part {n}</h2><p>{'Some words about this part. ' * 8}<a href=/parts/{n}>More on {n}</a></p>"
    for n in range(3_000)
)
COUNTER = "<button onclick='out.innerText++'>Count</button><h2 id=out>0</h2>"


def trusted_site(stage: Stage) -> Site:
    site = stage.world.known_site("notes.example")
    stage.tapfirst.rule("allow", "send", site.name)
    site.page(COUNTER + message_form())
    return site


def errand(stage: Stage, agent: Client, site: Site, clicks: int) -> None:
    """Opens a page, clicks in it, types a message and sends it."""
    outline = agent.call("browser_navigate", url=site.origin)
    if "Still loading" in outline:  # Ten browsers that start at once take their time.
        agent.call("browser_wait_for", text="New message")
        outline = agent.call("browser_snapshot")
    for _ in range(clicks):
        agent.call("browser_click", target=ref_in(outline, "button", "Count"))
    agent.call(
        "browser_type", target=ref_in(outline, "textbox", "Message"), text=f"Note {next(stage.serials)}"
    )
    assert "Sent once" in agent.call("browser_click", target=ref_in(outline, "button", "Send"))


def idle(stage: Stage) -> None:
    stage.connect().tool_list_bytes()
    time.sleep(SETTLING)
    before = Usage.of(stage.tapfirst)
    time.sleep(QUIET)
    after = Usage.of(stage.tapfirst)
    show_headings(["The server"], ["Resident, MB", "Own, MB", f"Wake-ups in {QUIET} s"])
    show("Idle, with a client connected", after.resident_mb, after.own_mb, after.wake_ups_since(before))


def steps(stage: Stage) -> None:
    def show_usage(title: str) -> None:
        usage = Usage.of(stage.tapfirst)
        show(title, usage.resident_mb, usage.own_mb, usage.files)

    site, agent = trusted_site(stage), stage.connect()
    show_headings(["The server"], ["Resident, MB", "Own, MB", "Open files"])
    for number in range(7):
        agent.call("browser_navigate", url=site.page(f"{LARGE_PAGE}<p>The very end", f"/large/{number}"))
        assert "The very end" in agent.call("browser_find", text="very end")
    show_usage(f"After 7 pages of {len(LARGE_PAGE) // 1000} kB")
    for fifth in range(1, 6):
        for _ in range(STEPS // 100):
            errand(stage, agent, site, clicks=17)
        show_usage(f"And {fifth * STEPS // 5:,} steps")


def agents(stage: Stage) -> None:
    def work(agent: Client) -> list[float]:
        return [ms(lambda: errand(stage, agent, site, clicks=2)) for _ in range(10)]

    site, names = trusted_site(stage), [f"agent{number}" for number in range(AGENTS)]
    for name in names:
        stage.tapfirst.command("agent", "add", name)
    clients = [stage.connect("--agent", name) for name in names]
    show_headings(["Agents at once"], ["Steps a second", "Slowest errand of 5 steps, ms", "Resident, MB"])
    with ThreadPoolExecutor(AGENTS) as pool:
        for count in (1, AGENTS):
            list(pool.map(lambda agent: errand(stage, agent, site, clicks=0), clients[:count]))
            site.received.clear()
            began = time.perf_counter()
            times = [each for times in pool.map(work, clients[:count]) for each in times]
            rate = 5 * len(times) / (time.perf_counter() - began)
            assert len({write.body for write in site.writes}) == len(site.writes) == len(times)
            show(count, rate, max(times), Usage.of(stage.tapfirst).resident_mb)


def among_cards(stage: Stage, agent: Client, site: Site) -> Iterator[tuple[str, float]]:
    def next_card(state: str) -> Any:
        notices = (json.loads(line[5:]) for line in events if line.startswith(b"data:"))
        return next(it["card"] for it in notices if it["type"] == "card" and it["card"]["state"] == state)

    def ask() -> None:
        asker.begin("notes__post_note", message=f"Note {next(stage.serials)}")
        ids.append(next_card("waiting")["id"])

    def answer() -> None:
        stage.api.post(f"/api/cards/{ids.pop()}/answer", answer="deny")
        next_card("answered")

    count = ref_in(agent.call("browser_navigate", url=site.origin), "button", "Count")
    yield "A click", median_ms(lambda: agent.call("browser_click", target=count), ROUNDS)
    yield "A page, a message and a send", median_ms(lambda: errand(stage, agent, site, clicks=0), ROUNDS)
    asker, ids = stage.connect(), list[str]()
    with stage.api.open("GET", "/api/events") as events:
        yield "A new card, until it is in the event stream", median_ms(ask, ROUNDS)
        yield "An answer, until it is in the event stream", median_ms(answer, ROUNDS)
    yield "`tapfirst cards`", median_ms(stage.cli("cards"), ROUNDS)


def cards(stage: Stage) -> None:
    site, agent = trusted_site(stage), stage.connect()
    stage.raise_cards(1)
    few = dict(among_cards(stage, agent, site))
    stage.raise_cards(CARDS)
    show_headings(["Median, ms"], ["1 card waits", f"{CARDS:,} more wait", "Ratio"])
    for title, many in among_cards(stage, agent, site):
        show(title, few[title], many, many / few[title])


def main() -> None:
    parts = {part.__name__: part for part in (idle, steps, agents, cards)}
    parser = begin("load", __doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    for name in options.only:
        with fresh_stage() as stage:
            parts[name](stage)


main()
