"""Lists to choose from, and autocomplete."""

import re

from bench.miniwob.page import Line, Page, solves
from bench.miniwob.solvers.dates import pick_date


@solves("choose-list", "click-scroll-list")
def native(page: Page) -> None:
    names = page.asks("Select (.*) from the")[0].split(", ")
    page.call("browser_select_option", target=page.lines[1].ref, values=names)
    page.submit()


@solves("form-sequence-3")
def drawn(page: Page) -> None:
    option, button = page.asks('Choose (.*) from the dropdown.*"(.*)"')
    page.click(page.one(name="▾"))
    page.click(next(line for line in page.all(name=option) if line.ref))
    page.submit(button)


def complete(page: Page, field: Line, typed: str, pattern: str) -> None:
    page.type(field, typed)
    page.click(next(line for line in page.after(page.one("button")) if re.search(pattern, line.name)))


@solves("use-autocomplete", "use-autocomplete-nodelay")
def autocomplete(page: Page) -> None:
    start, *end = re.findall('"(.*?)"', page.goal)
    complete(page, page.one("textbox"), start, f"^(?={re.escape(start)}).*{re.escape(''.join(end))}$")
    page.submit()


def book(page: Page) -> None:
    """Books the best of the flights that are shown."""
    buttons = [button for button in page.all("button") if "$" in button.name]
    if re.search("cheapest|expensive", page.goal):
        measures = [int(button.name.split("$")[1]) for button in buttons]
    else:
        times = re.findall(r"(\d+)h (\d+)m", " ".join(line.name for line in page.lines))
        measures = [int(hours) * 60 + int(minutes) for hours, minutes in times]
    best = min(measures) if re.search("cheapest|shortest", page.goal) else max(measures)
    page.click(buttons[measures.index(best)])


@solves("book-flight")
def flight(page: Page) -> None:
    for name, place in zip(("From:", "To:"), page.asks("from: (.*) to: (.*) on"), strict=True):
        complete(page, page.one("textbox", name), place, re.escape(place))
    pick_date(page)
    page.submit("Search")
    book(page)


solves("buy-ticket")(book)
