"""Typing, and reading what to type."""

import re

from bench.miniwob.page import Page, Stuck, solves


@solves("enter-text", "enter-text-dynamic", "enter-text-2")
def text(page: Page) -> None:
    [words] = page.asks('"(.*)"')
    page.answer(words.upper() if "upper" in page.goal else words.lower() if "lower" in page.goal else words)


@solves("enter-password")
def password(page: Page) -> None:
    page.fill(dict.fromkeys(page.all("textbox"), *page.asks('"(.*)"')))
    page.submit()


@solves("login-user", "login-user-popup")
def login(page: Page) -> None:
    values = dict(zip(page.all("textbox"), page.asks('"(.*)" and the password "(.*)"'), strict=True))
    button = page.one("button")
    try:
        page.fill(values)
    except Stuck:
        page.submit("Cancel")
        page.fill(values)
    page.click(button)


@solves("copy-paste", "copy-paste-2")
def copy(page: Page) -> None:
    sources = [field for field in page.all("textbox") if field.value]
    source = sources[int(page.asks(r"(\d|$)")[0] or 1) - 1]
    page.type(page.one(state="answer"), source.value)
    page.submit()


@solves("find-word")
def word(page: Page) -> None:
    words = re.findall(r"\w+", page.one("text").name)
    page.answer(words[int(page.asks(r"(\d+|$)")[0] or 0) - 1])


@solves("text-transform")
def distorted(page: Page) -> None:
    page.answer(page.one("text").name.replace(" ", ""))


@solves("simple-arithmetic", "simple-algebra")
def sums(page: Page) -> None:
    left, sign, right, _, *result = page.one("text").name.split()

    def value(x: int) -> int:
        one, other = (x if term == "x" else int(term) for term in (left, right))
        return {"+": one + other, "-": one - other}.get(sign, one * other)

    page.answer(next(x for x in range(-200, 200) if value(x) == int(result[0] if result else x)))


@solves("read-table", "read-table-2")
def table(page: Page) -> None:
    rows = dict(row.name.split(" | ") for row in page.all("row"))
    keys = [label.name.rstrip(":") for label in page.all("text")] or page.asks("value of (.*) into")
    page.fill({field: rows[key] for field, key in zip(page.all("textbox"), keys, strict=True)})
    page.submit()


@solves("multi-layouts", "multi-orderings")
def movies(page: Page) -> None:
    wanted = page.asks(r"for (.*) movies directed by (.*) from year (\d+)")
    kinds = dict(zip(("Genre", "Director", "Year|Date"), wanted, strict=True))
    values = [
        value for label in page.all("text") for kind, value in kinds.items() if re.search(kind, label.name)
    ]
    page.fill(dict(zip(page.all("textbox"), values, strict=True)))
    page.click(page.lines[-1])


@solves("form-sequence-2")
def radio_and_text(page: Page) -> None:
    radio, number, field = page.asks(r'the (\d).*"(.*)" into the (\d)')
    page.fill({page.all("radio")[int(radio) - 1]: "true", page.all("textbox")[int(field) - 1]: number})
    page.submit()


@solves("guess-number")
def guess(page: Page) -> None:
    field, button, low, high = page.one("spinbutton"), page.one("button"), 0, 9
    while low <= high:
        middle = (low + high) // 2
        page.type(field, middle)
        page.click(button)
        if "higher" in page.lines[1].name:
            low = middle + 1
        elif "lower" in page.lines[1].name:
            high = middle - 1
        else:
            return


@solves("terminal")
def terminal(page: Page) -> None:
    field, [ending] = page.one("textbox"), page.asks(r"(\.\S+|)$")
    page.type(field, "ls", slowly=True, submit=True)
    listing = " ".join(line.name for line in page.lines).split("user$ ls")[1].split("user$")[0]
    name = next(name for name in listing.split() if "".join(name.partition(".")[1:]) == ending)
    page.type(field, f"rm {name}", slowly=True, submit=True)
