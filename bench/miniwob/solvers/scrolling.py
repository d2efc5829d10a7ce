"""Boxes that scroll, long lists and lists in pages."""

import re

from bench.miniwob.page import Line, Page, solves


def scroll_to_end(page: Page, direction: str) -> None:
    page.call("browser_scroll", target=page.one("textbox").ref, direction=direction, pages=100)


@solves("scroll-text")
def last_word(page: Page) -> None:
    page.answer(re.findall(r"\w+", page.one("textbox").value)[-1])


@solves("scroll-text-2")
def scroll_text(page: Page) -> None:
    scroll_to_end(page, "up" if "top" in page.goal else "down")
    page.submit()


@solves("sign-agreement")
def agreement(page: Page) -> None:
    name, button = re.findall('"(.*?)"', page.goal) or ("", "Cancel")
    if name:
        scroll_to_end(page, "down")
        page.type(page.one("textbox", "Name"), name)
    page.submit(button)


def icon_after(page: Page, line: Line, hint: str) -> Line:
    return next(icon for icon in page.after(line) if f'"{hint}' in icon.states)


def posts_by(page: Page) -> list[Line]:
    [user] = page.asks(r"(@[^\s,]+)")
    return [line for line in page.all("text") if user in line.name.split()]


@solves("social-media")
def one_post(page: Page) -> None:
    post, [deed] = posts_by(page)[0], page.asks('"(.*)"')
    if deed in ("Reply", "Retweet", "Like"):
        return page.click(icon_after(page, post, deed.lower()))
    page.click(icon_after(page, post, "more"))
    page.click(next(line for line in page.after(post) if line.name.startswith(deed)))


@solves("social-media-all", "social-media-some")
def many_posts(page: Page) -> None:
    deed, count = page.asks(r'"(.*)" button on (\w+)')
    posts = posts_by(page)[: None if count == "all" else int(count)]
    page.click(*(icon_after(page, post, deed.lower()) for post in posts))
    page.submit()


@solves("email-inbox")
def mail(page: Page) -> None:
    sender, deed = page.asks("by (.*?) and (?:click the )?(reply|forward|trash|star)")
    if deed in ("trash", "star"):
        return page.click(icon_after(page, page.one(name=sender), deed))
    page.click(page.one(name=sender))
    page.click(page.one(name=deed.title()))
    page.type(page.one("textbox"), *page.asks('text "(.*)"' if deed == "reply" else r"email to (.*)\."))
    page.click(page.one(state="send"))


@solves("order-food")
def food(page: Page) -> None:
    if "each item" in page.goal:
        items = [page.one(name=name.strip()) for name in page.asks(": (.*)")[0].split(", ")]
    else:
        count, kind = page.asks(r"(\d+) items that are (.*)")
        items = [page.one("img", kind)] * int(count)
    page.click(*(next(line for line in page.after(item) if line.name == "+") for item in items))
    page.submit("Order!")


@solves("phone-book")
def contact(page: Page) -> None:
    name, detail = page.asks(r"Find (.*) in the .* their (\w+)")
    while page.one("heading").name != name:
        page.click(page.one("link", ">"))
    page.click(page.after(page.one(name=f"{detail.title()}:"))[0])


@solves("search-engine")
def search(page: Page) -> None:
    words, position = page.asks(r'"(.*?)".* the (\d+)')
    page.type(page.one("textbox"), words)
    page.submit("Search")
    sheet, place = divmod(int(position) - 1, 3)
    if sheet:
        page.click(page.one("link", str(sheet + 1)))
    page.click(page.all("link")[place])
