"""Date pickers, and the browser's own date and time fields."""

from datetime import datetime

from bench.miniwob.page import Page, solves


def asked_date(page: Page) -> datetime:
    return datetime.strptime(page.asks(r"(\d+/\d+/\d+)")[0], "%m/%d/%Y")


def pick_date(page: Page) -> None:
    date = asked_date(page)
    page.click(page.one(state="datepicker"))
    while True:
        title = page.after(page.one(name="Next"))[0]
        shown = datetime.strptime(title.name, "%B %Y")
        if shown == date.replace(day=1):
            return page.click(page.one("link", str(date.day)))
        page.click(page.one(name="Prev" if shown > date else "Next"))


@solves("choose-date", "choose-date-medium")
def picker(page: Page) -> None:
    pick_date(page)
    page.submit()


@solves("enter-date")
def date_field(page: Page) -> None:
    page.answer(asked_date(page).date())


@solves("enter-time")
def time_field(page: Page) -> None:
    page.answer(f"{datetime.strptime(page.asks('Enter (.*) as')[0], '%I:%M %p'):%H:%M}")
