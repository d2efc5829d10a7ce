"""Buttons, links, boxes and dialogs."""

import re

from bench.miniwob.page import Page, solves


@solves("click-button", "unicode-test")
def named_button(page: Page) -> None:
    page.submit(*page.asks('"(.*)"'))


@solves("click-test-2", "click-button-sequence")
def buttons_in_order(page: Page) -> None:
    page.click(*(page.one("button", name) for name in re.findall("ONE|TWO", page.goal)))


@solves("click-link")
def link(page: Page) -> None:
    page.click(page.one("generic", *page.asks('"(.*)"')))


@solves("click-checkboxes", "click-checkboxes-large", "click-option")
def boxes(page: Page) -> None:
    names = page.asks("Select (.*) and click")[0].split(", ")
    page.fill({box: "true" for box in page.all("checkbox") + page.all("radio") if box.name in names})
    page.submit()


@solves("click-dialog", "click-dialog-2")
def dialog(page: Page) -> None:
    [name] = page.asks('"(.*)"')
    page.submit("Close" if name == "x" else name)


@solves("focus-text-2")
def focus(page: Page) -> None:
    page.click(page.all("textbox")[int(*page.asks(r"(\d)")) - 1])


@solves("ascending-numbers")
def ascending(page: Page) -> None:
    numbers = [line.name for line in page.all("generic")]
    page.click(page.one("generic", "1"))
    # The others are now covered up, in the same order.
    covers = dict(zip([number for number in numbers if number != "1"], page.all("generic"), strict=True))
    page.click(*(covers[number] for number in sorted(covers)))


@solves("odd-or-even")
def odd_or_even(page: Page) -> None:
    rows = zip(page.all("text"), page.all("button", "Odd"), page.all("button", "Even"), strict=True)
    page.click(*(odd if int(number.name) % 2 else even for number, odd, even in rows))
    page.submit()


@solves("find-greatest")
def greatest(page: Page) -> None:
    page.click(max(page.all("generic"), key=lambda card: int(card.name)))
    page.submit()


@solves("generate-number")
def generate(page: Page) -> None:
    kind, bound = page.asks(r"(less|greater|odd|even)(?: than (\d+))?")
    while True:
        page.submit("Generate")
        number, limit = int(page.one("text").name), int(bound or 0)
        if {"less": number < limit, "greater": number > limit, "odd": number % 2, "even": ~number % 2}[kind]:
            return page.submit()
