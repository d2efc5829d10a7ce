"""Menus, tabs, folding sections and trees."""

from bench.miniwob.page import Line, Page, Stuck, solves


@solves("click-menu")
def nested(page: Page) -> None:
    *path, last = page.asks("Select (.*)")[0].split(">")
    for name in path:
        page.hover(page.one("menuitem", name))
    page.click(page.one("menuitem", last))


@solves("click-pie")
def pie(page: Page) -> None:
    page.click(page.one(name="+"))
    page.wait(1.5)
    page.click(page.one(name=page.asks('"(.*)"')[0]))


@solves("click-tab")
def tab(page: Page) -> None:
    page.click(page.one("link", *page.asks(r"(Tab #\d)")))


def open_until_found(page: Page, name: str, openers: list[Line]) -> None:
    for opener in [None, *openers]:
        if opener:
            page.click(opener)
        if found := page.all("generic", name):
            return page.click(found[0])
    raise Stuck(f"{name} is nowhere")


@solves("click-tab-2", "click-tab-2-hard")
def link_in_tabs(page: Page) -> None:
    open_until_found(page, page.asks('"(.*)"')[0], page.all("link"))


@solves("click-collapsible-2")
def link_in_sections(page: Page) -> None:
    open_until_found(page, page.asks('"(.*)"')[0], page.all("tab"))


@solves("click-collapsible")
def section(page: Page) -> None:
    page.click(page.one("tab"))
    page.submit()


@solves("navigate-tree")
def tree(page: Page) -> None:
    [name] = page.asks('"(.*)"')
    while not page.all(name=name):
        page.click(page.one(state="expandable"))
    page.click(page.one(name=name))
